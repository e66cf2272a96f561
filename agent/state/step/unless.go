package step

// Unless is the result, unless what was to bring it about failed. Then it claims no changes.
func (r Result) Unless(err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	return r, nil
}
