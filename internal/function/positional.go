package function

// Positional is text in a job's argument list that is no keyword, even if it looks like one. It cannot be sent.
type Positional string

// TypeName implements value.Value.
func (Positional) TypeName() string { return "str" }
