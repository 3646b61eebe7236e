package guest

import (
	"bytes"
	"os"
	"sync"
)

// logLimit is the size at which a log is rotated. One older file is kept.
const logLimit = 8 << 20

// logFile is a program's bounded log.
type logFile struct {
	paths [2]string // older, current
	limit int64

	mu   sync.Mutex
	file *os.File
	size int64
}

// Write never fails: with a full disk it is better to lose output than to block the program.
func (l *logFile) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	end := bytes.LastIndexByte(p, '\n') + 1
	l.append(p[:end], l.limit)
	// A file ends with a whole line, unless a line goes on and on.
	l.append(p[end:], l.limit+l.limit/8)
	return len(p), nil
}

func (l *logFile) append(p []byte, rotateAt int64) {
	if len(p) == 0 || l.file == nil && l.open() != nil {
		return
	}
	n, _ := l.file.Write(p)
	if l.size += int64(n); l.size >= rotateAt {
		l.release()
		_ = os.Rename(l.paths[1], l.paths[0])
	}
}

func (l *logFile) open() error {
	f, err := os.OpenFile(l.paths[1], os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	l.file, l.size = f, 0
	if info, err := f.Stat(); err == nil {
		l.size = info.Size()
	}
	return nil
}

func (l *logFile) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release()
}

func (l *logFile) release() {
	if l.file != nil {
		_ = l.file.Close()
		l.file = nil
	}
}
