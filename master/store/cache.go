package store

// ForgetGrains empties a minion's grains until it next asks for pillar.
func (t *Tx) ForgetGrains(minion string) error {
	const emptyMap = "\x80"
	_, err := t.exec("UPDATE minions SET grains = ? WHERE id = ?", []byte(emptyMap), minion)
	return err
}

// ForgetPillar removes every generation of a minion's pillar.
func (t *Tx) ForgetPillar(minion string) error {
	if _, err := t.exec("UPDATE minions SET pillar = NULL WHERE id = ?", minion); err != nil {
		return err
	}
	_, err := t.exec("DELETE FROM pillars WHERE minion = ?", minion)
	return err
}
