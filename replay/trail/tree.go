// Package trail makes the log tamper-evident: a Merkle tree over each verdict partition, signed
// checkpoints of those trees, proofs, and a check of the log and the tables against the checkpoints.
package trail

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// Only the levels of a tree from tileHeight up are kept: 64 bytes for 256 records. Those below are
// made again from the log when a proof needs them.
const (
	tileHeight = 8
	tileSize   = stream.TileSize // 1 << tileHeight
	printBytes = 4
)

// hashes is a small tree in tlog's storage order.
type hashes []tlog.Hash

func (h hashes) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	found := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		if index >= int64(len(h)) {
			return nil, fmt.Errorf("%w: records that a checkpoint covers are missing", stream.ErrDamaged)
		}
		found[i] = h[index]
	}
	return found, nil
}

// add returns the tree with a leaf after its first n.
func (h hashes) add(n int64, leaf tlog.Hash) hashes {
	added, _ := tlog.StoredHashesForRecordHash(n, leaf, h) // it reads only what is there
	return append(h, added...)
}

// A tree is one partition's. A copy of it can grow without changing the original.
type tree struct {
	chain     *stream.Chain
	partition int32
	log       *stream.Log

	tiles []events.Tile
	upper hashes // its leaves are the tiles' roots
	// open is the tile after those, while the tree is being grown.
	open hashes
	size int64
}

// rewound returns a copy that ends with the last whole tile, to be grown from there.
func (t *tree) rewound() *tree {
	return &tree{
		chain: t.chain, partition: t.partition, log: t.log,
		tiles: slices.Clip(t.tiles), upper: slices.Clip(t.upper), size: int64(len(t.tiles)) * tileSize,
	}
}

func (t *tree) addTile(tile events.Tile) {
	t.upper, t.tiles = t.upper.add(int64(len(t.tiles)), tlog.Hash(tile.Root)), append(t.tiles, tile)
}

func (t *tree) grow(record *stream.Entry) {
	t.open = t.open.add(t.size%tileSize, tlog.Hash(record.Hash))
	if t.size++; t.size%tileSize == 0 {
		root := t.open[len(t.open)-1]
		t.addTile(events.Tile{Root: root[:], LastOffset: record.Offset})
		t.open = nil
	}
}

// read calls each for the records from the start of a tile on. Of those that have expired, only the last tile has anything left.
func (t *tree) read(ctx context.Context, tile int64, each func(*stream.Entry) error) error {
	var from stream.Cursor
	if tile > 0 {
		from = stream.Cursor{Offset: t.tiles[tile-1].LastOffset, Seq: tile * tileSize}
	}
	cut, err := t.log.Cut(ctx, t.chain.Name, t.partition, from)
	if err != nil {
		return err
	}
	if cut.Seq > from.Seq && cut.Seq/tileSize == tile {
		for _, leaf := range expiredLeaves(&cut) {
			if err := each(leaf); err != nil {
				return err
			}
		}
		from = cut.Cursor
	}
	return t.chain.Read(ctx, t.log, t.partition, from, each)
}

// storage returns the tree's hashes. It reads from the log each tile that it needs and does not hold.
func (t *tree) storage(ctx context.Context) tlog.HashReader {
	loaded := map[int64]hashes{}
	if t.open != nil {
		loaded[int64(len(t.tiles))] = t.open
	}
	return tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, err error) {
		for _, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			within := t.upper
			if level >= tileHeight {
				level -= tileHeight
			} else {
				tile := n >> (tileHeight - level)
				if loaded[tile] == nil {
					if loaded[tile], err = t.loadTile(ctx, tile); err != nil {
						return nil, err
					}
				}
				within, n = loaded[tile], n%(tileSize>>level)
			}
			hash, err := within.ReadHashes([]int64{tlog.StoredHashIndex(level, n)})
			if err != nil {
				return nil, err
			}
			found = append(found, hash...)
		}
		return found, nil
	})
}

func (t *tree) loadTile(ctx context.Context, tile int64) (leaves hashes, err error) {
	err = t.read(ctx, tile, func(record *stream.Entry) error {
		if leaves = leaves.add((record.Seq-1)%tileSize, tlog.Hash(record.Hash)); record.Seq%tileSize == 0 {
			return stream.ErrEnough
		}
		return nil
	})
	return leaves, err
}

// matches reports whether the tree, as it has been grown, is the one that was signed.
func (t *tree) matches(ctx context.Context, head *events.TreeHead) (bool, error) {
	root, err := tlog.TreeHash(head.Size, t.storage(ctx))
	return root == tlog.Hash(head.Root), err
}
