//go:build !linux

package netinfo

import "errors"

func links() (map[int]int, error) { return nil, errors.ErrUnsupported }

func addresses() (map[int][]Address, error) { return nil, errors.ErrUnsupported }
