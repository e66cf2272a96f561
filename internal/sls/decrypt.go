package sls

import (
	"context"

	"brine/internal/value"
)

// Decrypt runs the gpg renderer on data that is already parsed, and may change it in place.
func (r *Renderer) Decrypt(ctx context.Context, data value.Value) (value.Value, error) {
	return r.decrypt(ctx, data)
}
