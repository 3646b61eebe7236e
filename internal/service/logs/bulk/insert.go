package bulk

import (
	"fmt"
	"strings"
	"sync"
)

// A statement for many rows spares round trips to PostgreSQL. There are only two sizes, so both stay prepared.
const rowsAtOnce = 16

const insertOne = "INSERT INTO logs_events (group_id, stream_id, ingested, stamp, serial, message) VALUES ($1, $2, $3, $4, $5, $6)"

var insertMany = sync.OnceValue(func() string {
	var query strings.Builder
	query.WriteString(insertOne)
	for row := 1; row < rowsAtOnce; row++ {
		fmt.Fprintf(&query, ", ($1, $2, $3, $%d, $%d, $%d)", 3*row+4, 3*row+5, 3*row+6)
	}
	return query.String()
})
