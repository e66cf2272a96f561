package history

import "context"

// CopyTo writes all of the file, as of one moment, to a path that is free. The master may go on writing.
func (r *Reader) CopyTo(ctx context.Context, path string) error {
	_, err := r.db.ExecContext(ctx, "VACUUM INTO ?", path)
	return err
}
