package clickhouse

import (
	"sync"

	"github.com/ClickHouse/ch-go/proto"
	driver "github.com/ClickHouse/clickhouse-go/v2/lib/column"
)

// The driver grows a text column's buffer a quarter at a time, which copies a large one five times over. It asks
// for the buffer by the column's name alone. If two inserts take each other's size, that costs only time.
var bufferSizes sync.Map // a column's name → the size of its next buffer

type bufferSize struct{ rows, bytes int }

func init() {
	driver.WithColStrProvider(func(name string) (buffer proto.ColStr) {
		if known, ok := bufferSizes.Load(name); ok {
			size := known.(bufferSize)
			buffer.Buf, buffer.Pos = make([]byte, 0, size.bytes), make([]proto.Position, 0, size.rows)
		}
		return buffer
	})
}

// announceSizes holds until it is withdrawn.
func announceSizes(names []string, columns []any) (withdraw func()) {
	for i, values := range columns {
		texts, _ := values.([]string)
		size := 0
		for _, text := range texts {
			size += len(text)
		}
		if len(texts) > largeBatch {
			bufferSizes.Store(names[i], bufferSize{len(texts), size})
		}
	}
	return func() {
		for _, name := range names {
			bufferSizes.Delete(name)
		}
	}
}
