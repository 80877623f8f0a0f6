pack: disks
about: Disks, partitions, volumes, snapshots and backups.
options:
  mkfs|mke2fs|mkswap: -L -t -U -b
rules:
  - id: overwrite-disk
    verdict: block
    reason: This writes straight over a disk or a partition.
    safer: Work on an image file, as in `dd if=/dev/zero of=disk.img bs=1M count=64`.
    effects:
      - {kind: write delete, all: device}
    run:
      - ddrescue|dd_rescue * /dev/* !/dev/null
      - qemu-img convert ... /dev/* $
      - bmaptool copy ... /dev/* $
    must: ['dd if=/dev/zero of=/dev/sda', 'cat image.iso > /dev/nvme0n1', 'shred -n 3 /dev/sdb']
    must_not: ['dd if=/dev/sda of=backup.img', 'dd if=big.bin of=/dev/null']
  - id: format-disk
    verdict: block
    reason: This erases a disk, a partition or the table that says where they are.
    safer: Look first, with `lsblk -f`, and leave formatting to a person.
    run:
      - mkfs|mkswap|mkdosfs|mkntfs|mkexfatfs|newfs|blkdiscard ... /dev/*|<unknown>
      - mke2fs ... /dev/*|<unknown> !-n
      - wipefs -a|--all|-o|--offset !-n|--no-act
      - sgdisk -Z|-z|-o|-d|--zap*|--clear|--delete
      - sfdisk --delete
      - parted ... mklabel|mktable|rm
      - cryptsetup luksFormat|luksErase|erase
      - hdparm --security-erase*|--trim-sector-ranges*|--make-bad-sector|--write-sector
      - nvme format|sanitize|delete-ns|write-zeroes
      - badblocks -w
      - diskutil erase*|zeroDisk|randomDisk|secureErase|partitionDisk|reformat
      - diskutil apfs delete*|erase*
      - mdadm --zero-superblock
      - zpool destroy|labelclear
      - 'format c:|d:|e:|f:'
      - format-volume|clear-disk|nwipe
      - bcachefs format
    must: ['mkfs.xfs -L df /dev/sdc1', 'wipefs -a /dev/sda', 'parted -s /dev/sda mklabel gpt', 'diskutil eraseDisk APFS New disk2']
    must_not: ['mkfs.ext4 disk.img', 'wipefs /dev/sda', 'parted /dev/sda print', 'mkfs.ext4 --help']
  - id: change-volumes
    verdict: review
    reason: This removes, shrinks or repartitions storage that may hold data.
    safer: Look first, with `lsblk`, `lvs` or `zfs list`.
    run:
      - fdisk|gdisk|cfdisk|sfdisk /dev/* !-l|--list|-d|--dump|-s|-J|--json|-V
      - parted ... mkpart|resizepart
      - lvremove|vgremove|pvremove|lvreduce|vgreduce|pvcreate *
      - lvm lvremove|vgremove|pvremove|lvreduce
      - lvresize -L=-*|--size=-*
      - zfs destroy|rollback !-n
      - zpool remove|detach|offline|export
      - btrfs sub*|device del*|remove
      - mdadm --stop|-S|--fail|--remove|-f|-r|--create|-C
      - cryptsetup luksKillSlot|luksRemoveKey|luksChangeKey|reencrypt
      - dmsetup remove*|wipe_table
      - umount -a|--all
      - umount ... /|/boot|/home|/var|/var/lib/*|/usr|/data|/srv
      - mount ... / -o=*ro*
      - swapoff -a|--all
      - xfs_repair -L
      - ceph osd pool delete|rm
      - ceph osd purge|destroy
      - ceph fs rm
      - rbd rm|remove
      - virsh destroy|undefine|vol-delete|vol-wipe|pool-delete|snapshot-delete
      - qm|pct destroy
      - vboxmanage unregistervm --delete*
      - efibootmgr -B|--delete-bootnum
      - flashrom -w|-E|--write|--erase
      - tune2fs -O=^*|-U
      - debugfs -w
      - resize2fs /dev/* *
      - e2fsck|fsck|fsck.ext4 -y|-p -b
      - mount ... /etc|/usr|/bin|/lib|/boot|/home|/var|/root --bind|-B|--rbind|-t=tmpfs|-o=*bind* $
      - mount ... /etc/*|/usr/bin/*|/bin/*|/proc/* --bind|-B|-o=*bind* $
      - umount -f|-l|--force|--lazy
      - losetup -D|--detach-all
      - grub-install|diskpart
      - gluster volume delete|stop
      - drbdadm create-md|invalidate|wipe-md
      - stratis pool|filesystem|fs destroy
      - qemu-img create|resize --shrink
      - mt ... erase
      - sg_format|sg_sanitize|sfill
      - bcdedit|reg delete|/delete
      - cipher /w*
      - zpool create -f
      - vgchange|lvchange -a=n|--activate=n
      - hdparm --security-set-pass|--dco-*|--fwdownload*
      - qm|pct des|dest|stop
      - systemd-cryptenroll --wipe-slot
      - ykman ... reset
      - sgdisk -n|-t|-R|-l|--new|--typecode|--replicate|--load-backup
      - lvconvert --merge*
    must: ['lvremove -f vg0/data', 'zfs destroy -r tank/home', 'fdisk /dev/sda', 'btrfs subvolume delete /mnt/data']
    must_not: ['fdisk -l /dev/sda', 'zfs destroy -nv tank/old', 'umount /mnt/usb']
  - id: delete-backups
    verdict: review
    reason: This deletes backups, which are what makes other mistakes recoverable.
    safer: List them first, as in `restic snapshots`, or add --dry-run.
    run:
      - restic forget !-n
      - borg delete|prune !-n
      - duplicity remove-*
      - kopia snapshot delete
      - velero backup|schedule delete
      - velero delete
      - tmutil delete*|disable
      - vssadmin|wbadmin delete
      - pgbackrest ... stanza-delete|expire
      - wal-g delete
      - timeshift --delete*
      - snapper delete
      - restic prune --unsafe*
      - restic key remove
      - barman|tarsnap|proxmox-backup-client delete|forget|prune
      - rdiff-backup --remove-older-than
      - nodetool clearsnapshot
    must: ['restic forget --keep-last 1 --prune', 'vssadmin delete shadows /all']
    must_not: ['restic forget --keep-last 5 --dry-run', 'borg list repo']
