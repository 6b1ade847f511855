// Package anyuid lets a program start under a uid that has no entry in /etc/passwd, as in a container.
//
// One of Beam's packages panics as it is initialised if there is no current user. For such a uid, Go takes the user
// from USER and HOME, so this package sets those that are empty. It imports only os, and so is initialised first.
package anyuid

import "os"

var wereEmpty []string

func init() {
	for name, value := range map[string]string{"USER": "nobody", "HOME": "/"} {
		if os.Getenv(name) == "" {
			wereEmpty = append(wereEmpty, name)
			_ = os.Setenv(name, value) // It fails only on a name or a value that these are not.
		}
	}
}

// Restore takes back what was set, so that nothing looks for files in a made-up home.
func Restore() {
	for _, name := range wereEmpty {
		_ = os.Unsetenv(name) // The same holds.
	}
}
