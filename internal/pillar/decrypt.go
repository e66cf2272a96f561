package pillar

import (
	"context"
	"fmt"

	"brine/internal/value"
)

// decrypt applies the decrypt_pillar setting to data, in place.
func (t *tree) decrypt(ctx context.Context, data *value.Dict) (errs []string) {
	for _, path := range t.sources.DecryptPaths {
		keys := value.FromStrings(path).Items
		last := len(keys) - 1
		found, _ := value.TraverseKeys(data, keys[:last])
		parent, _ := found.(*value.Dict)
		if !parent.Has(path[last]) {
			continue
		}
		plain, err := t.newRenderer(t).Decrypt(ctx, parent.Get(path[last]))
		if err != nil {
			errs = append(errs, fmt.Sprintf("Failed to decrypt pillar key '%s': %v", path[last], err))
			continue
		}
		parent.Set(path[last], plain)
	}
	return errs
}
