package config

import "path/filepath"

// Locator returns a function that says where a setting was written, as a notice with that message.
// A key may be a path such as "brine:stop_grace". It reads the files again.
func (c *Common) Locator() func(key, message string) Notice {
	r, err := newReader(c.Dir, filepath.Base(c.File), thisHost())
	if err != nil {
		return func(key, message string) Notice { return Notice{File: c.File, Key: key, Message: message} }
	}
	return r.locate
}
