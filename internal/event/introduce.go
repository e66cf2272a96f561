package event

import "io"

// Introduce shows a token to a socket that asks for one, and waits for the byte that says that it is taken.
func (s *Subscription) Introduce(token string) error {
	if _, err := io.WriteString(s.conn, token); err != nil {
		return err
	}
	_, err := io.ReadFull(s.conn, make([]byte, 1))
	return err
}
