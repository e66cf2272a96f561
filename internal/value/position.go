package value

// At returns the key and value at a position, which must be below Len.
func (d *Dict) At(i int) (key, v Value) { return d.entries[i].key, d.entries[i].value }
