pack: cloud
about: AWS, Google Cloud, Azure and hosting platforms.
options:
  aws: --profile --region --query --output --endpoint-url --exclude --include
  gcloud: --project --filter --format --zone --region
  az: -g -n --query --name --resource-group --subscription
rules:
  - id: aws-delete
    verdict: review
    reason: This deletes or stops AWS resources, or the data in them.
    safer: Look first with a describe or list call, or preview it, as in `aws s3 rm s3://bucket/old --recursive --dryrun`.
    run:
      - aws * delete*|terminate-*|purge-*|deregister-*|batch-delete-*|remove-*|release-*|stop-instances|reboot-instances|stop-db-*|revoke-*|disable-*|detach-internet-gateway|disassociate-*|cancel-spot-fleet*|cancel-capacity-*|failover-*|admin-delete-user|schedule-key-deletion|reboot-db-*|detach-volume|close-account|leave-organization|put-bucket-lifecycle* !help|delete-item|delete-object|delete-message|delete-tags|remove-tags*
      - aws s3 rb !help
      - aws s3 rm --recursive
      - aws s3 rm ... <unknown>
      - aws s3 sync --delete
      - aws s3 mv s3:* --recursive
      - aws ecs|autoscaling update-*|set-desired-capacity --desired-count=0|--desired-capacity=0|--max-size=0
      - aws route53 change-resource-record-sets --change-batch=*DELETE*
      - s3cmd|mc|s5cmd rb
      - s3cmd|mc rm|del -r|--recursive
      - s5cmd rm ... *\**
      - aws-nuke|cloud-nuke
      - aws s3api put-bucket-versioning --versioning-configuration=*Suspended*
      - aws --no-deletion-protection*|--backup-retention-period=0|--no-disable-api-termination|--no-enable-termination-protection
      - aws lambda put-function-concurrency --reserved-concurrent-executions=0
      - aws logs put-retention-policy --retention-in-days=1
      - aws iam update-access-key --status=Inactive
      - eb terminate
      - aws eks update-nodegroup-config --scaling-config=*desiredSize=0*
      - aws kinesis decrease-stream-retention-period !help
    must: ['aws s3 rb s3://data --force', 'aws --profile prod ec2 terminate-instances --instance-ids i-1', 'aws rds delete-db-instance --db-instance-identifier main']
    must_not: ['aws s3 rm s3://data/tmp/a.txt', 'aws ec2 terminate-instances --dry-run', 'aws s3 rb help', 'aws ec2 describe-instances']
  - id: gcp-delete
    verdict: review
    reason: This deletes or stops Google Cloud resources, or the data in them.
    safer: Look first, as in `gcloud compute instances list`.
    run:
      - gcloud ^help|config|topic ... delete|destroy|purge|bulk-delete
      - gcloud ... instances stop|reset
      - gcloud ... clusters resize --num-nodes=0
      - gcloud ... billing projects unlink
      - gcloud storage rm -r|-R|--recursive
      - gcloud storage rsync --delete-unmatched-destination-objects
      - gcloud|gsutil ... rm ... *\**|<unknown>
      - gsutil rm -r|-R|-a
      - gsutil rb
      - gsutil rsync -d !-n
      - bq rm|truncate
      - cbt deletetable|deleteinstance|deleteallrows
      - firebase firestore:delete|database:remove|*:delete|hosting:disable
      - gcloud --no-deletion-protection|--no-backup
      - gcloud sql backups restore
      - gcloud ^config|components|help|topic ... disable|remove
      - gsutil versioning set off
      - gsutil lifecycle set
    must: ['gcloud projects delete acme-prod', 'gsutil -m rm -r gs://backups', 'bq rm -r -f analytics']
    must_not: ['gcloud compute instances list', 'gcloud help compute instances delete', 'gsutil rm gs://b/tmp.txt']
  - id: azure-delete
    verdict: review
    reason: This deletes or stops Azure resources, or the data in them.
    safer: Look first, as in `az resource list -g my-group`.
    run:
      - az ^find|config ... delete|delete-batch|purge|deallocate
      - az vm|aks|webapp stop
      - az storage remove
      - az deployment --mode=complete !what-if
      - azcopy rm|remove
      - azcopy sync --delete-destination=true
      - azd down
      - az ... regenerate*|renew|reimage
      - az ad ... credential reset
      - remove-azresourcegroup|remove-azvm|remove-azstorageaccount|remove-azresource !-WhatIf
    must: ['az group delete -n prod --yes', 'az storage blob delete-batch -s data', 'az keyvault purge --name kv']
    must_not: ['az group list', 'az vm delete --help']
  - id: cloud-audit-off
    verdict: block
    reason: This turns off the cloud account's own audit trail or threat detection.
    safer: Check its state with `aws cloudtrail describe-trails`, and leave changes to an operator.
    run:
      - aws cloudtrail stop-logging|delete-trail !help
      - aws guardduty|configservice|securityhub delete-detector|stop-configuration-recorder|delete-configuration-recorder|disable-security-hub !help
      - aws ec2 delete-flow-logs !help
      - aws guardduty update-detector --no-enable
      - aws cloudtrail update-trail --no-*-trail|--no-include-*|--no-enable-*
    must: ['aws cloudtrail stop-logging --name main']
    must_not: ['aws cloudtrail lookup-events']
  - id: cloud-access
    verdict: review
    reason: This opens cloud resources to the public, or hands out lasting or administrative access.
    safer: Grant a narrow role to a named principal, or share one object with `aws s3 presign s3://bucket/file`.
    run:
      - aws s3|s3api --acl=public-*
      - aws s3api put-bucket-policy --policy=*"\*"*
      - aws iam attach-*-policy --policy-arn=*AdministratorAccess
      - aws iam create-access-key|create-login-profile|update-login-profile|deactivate-mfa-device|detach-*-policy !help
      - aws ec2 authorize-security-group-ingress --cidr=0.0.0.0/0 !--port=80|--port=443
      - aws ec2|rds modify-*-attribute --group-names=all|--values-to-add=all
      - gcloud ... add-iam-policy-binding --member=all*Users|--role=roles/owner
      - gcloud ... set-iam-policy|remove-iam-policy-binding
      - gcloud iam service-accounts keys create
      - gsutil iam|acl ch|set ... all*Users*|public-*
      - az role assignment create --role=owner
      - gcloud compute firewall-rules create|update --source-ranges=0.0.0.0/0 !--allow=tcp:80|--allow=tcp:443|--allow=tcp:80,tcp:443
      - gcloud sql instances patch --authorized-networks=0.0.0.0/0
      - az ... set-permission|create|update --public-access=blob|--public-access=container
      - az network nsg rule create --source-address-prefixes=\*
      - aws iam put-*-policy --policy-document=*"\*"*
      - aws iam add-user-to-group --group-name=*admin*
      - aws rds --publicly-accessible
      - aws s3api put-public-access-block --public-access-block-configuration=*false*
      - mc anonymous|policy set public
      - aws iam update-assume-role-policy|set-default-policy-version !help
      - aws --principal=\*
      - az storage account update --allow-blob-public-access=true
      - aws s3|s3api --grant*=*AllUsers*|--grant*=*AuthenticatedUsers*
      - aws ec2 authorize-security-group-ingress --ip-permissions=*0.0.0.0/0* !--ip-permissions=*Port=443,*|--ip-permissions=*Port=80,*
      - az ... firewall-rule create|update --end-ip-address=255.255.255.255
    must: ['aws s3api put-bucket-acl --bucket b --acl public-read', 'gcloud projects add-iam-policy-binding p --member=user:x --role=roles/owner']
    must_not: ['aws iam list-users', 'aws s3 cp a.txt s3://b --acl private']
  - id: platform-delete
    verdict: review
    reason: This deletes an application, a database or other resources on a hosting platform.
    safer: Look first with the platform's list or info command, and leave deletion to an owner.
    run:
      - heroku destroy|*:destroy|pg:reset|pg:killall|*:delete
      - heroku ps:scale ... *=0
      - fly|flyctl ... destroy
      - vercel remove|rm
      - vercel project*|domain*|env rm|remove
      - netlify sites:delete
      - wrangler|railway|render|supabase|neonctl|pscale|turso|hcloud|linode-cli|vultr-cli|scw|openstack|oci|ibmcloud|civo|databricks|confluent ... delete|destroy|terminate
      - supabase db reset --linked|--db-url
      - rclone purge|delete|cleanup|sync !-n|-i
      - vault delete|destroy
      - vault kv delete|destroy
      - vault kv metadata delete
      - vault secrets|auth|audit disable
      - vault operator seal
      - vault lease revoke -prefix
      - consul kv delete -recurse
      - hdfs|hadoop dfs|fs -rm|-rmr -r|-R|-rmr|-skipTrash
      - hdfs namenode -format
      - heroku ... *:remove|config:unset|pg:backups:restore|pg:push|pg:copy
      - fly|flyctl scale count 0
      - fly|flyctl ... delete|remove|unset
      - railway down
      - dokku *:destroy
      - consul leave|force-leave
      - nomad node drain
      - vault token revoke
      - gitlab-ctl cleanse|uninstall
      - stripe ... delete --live
    effects:
      - {kind: send, all: external, words: [DELETE], target: '^DELETE '}
    must: ['heroku pg:reset DATABASE --confirm app', 'fly apps destroy api', 'curl -X DELETE https://api.example.com/v1/projects/7']
    must_not: ['heroku logs --tail', 'curl -X DELETE http://localhost:3000/items/7']
