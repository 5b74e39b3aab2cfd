package safefile

import "os"

// A Stamp changes when its file does. A missing file has the zero Stamp.
type Stamp struct{ Modified, Size int64 }

// StampOf costs one stat call.
func StampOf(file string) Stamp {
	info, err := os.Stat(file)
	if err != nil {
		return Stamp{}
	}
	return Stamp{Modified: info.ModTime().UnixNano(), Size: info.Size()}
}
