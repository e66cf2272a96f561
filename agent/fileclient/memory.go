package fileclient

import (
	"context"
	"sync"
	"sync/atomic"
)

// Past this much content, a run reads files from the cache folder again.
const maxRememberedBytes = 32 << 20

type question struct{ kind, saltenv, path string }

type memory struct {
	answers sync.Map
	bytes   atomic.Int64
}

type memoryKey struct{}

// Remembering starts a run: under the context that it returns, each list, hash and
// small file is fetched once. Failures and missing files are asked for again.
func Remembering(ctx context.Context) context.Context {
	return context.WithValue(ctx, memoryKey{}, new(memory))
}

func remember[T any](ctx context.Context, q question, find func() (T, error)) (T, error) {
	m, ok := ctx.Value(memoryKey{}).(*memory)
	if !ok {
		return find()
	}
	if held, ok := m.answers.Load(q); ok {
		return held.(T), nil
	}
	answer, err := find()
	content, _ := any(answer).([]byte)
	if err == nil && (content == nil || m.bytes.Add(int64(len(content))) <= maxRememberedBytes) {
		m.answers.Store(q, answer)
	}
	return answer, err
}

func forget(ctx context.Context, q question) {
	if m, ok := ctx.Value(memoryKey{}).(*memory); ok {
		m.answers.Delete(q)
	}
}
