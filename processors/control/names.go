package control

import "fmt"

// CheckTenantID returns an error if no tenant could have the id.
func CheckTenantID(id string) error {
	if !validName().MatchString(id) {
		return fmt.Errorf("%.64q can't be a tenant's id, which has up to 63 lower-case letters, digits and hyphens", id)
	}
	return nil
}
