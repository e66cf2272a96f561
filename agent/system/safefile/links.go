package safefile

import "errors"

// CheckLinks returns the *PlantedLinkError of a path that is about to be handed to something that would follow any link.
func CheckLinks(path string) error {
	_, err := RealPath(path)
	if _, planted := errors.AsType[*PlantedLinkError](err); planted {
		return err
	}
	return nil
}
