package process

import (
	"sync"

	"golang.org/x/sys/windows"
)

const utf8CodePage = 65001

// console is this process's. As in Salt, commands share it, and it is set to UTF-8 while any of them runs.
var console struct {
	sync.Mutex
	users         int
	input, output uint32 // the code pages to put back
}

// OpenConsole gives a service a console for its commands. Without one they get the system's old code page.
func OpenConsole() {
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("AllocConsole").Call()
}

// borrowConsole returns the flags with which to start a command. Either keeps from it a Ctrl+C that is meant for the minion.
func borrowConsole() (flags uint32, giveBack func()) {
	console.Lock()
	defer console.Unlock()
	if console.users == 0 {
		console.input, _ = windows.GetConsoleCP()
		console.output, _ = windows.GetConsoleOutputCP()
	}
	if windows.SetConsoleCP(utf8CodePage) != nil || windows.SetConsoleOutputCP(utf8CodePage) != nil {
		return windows.CREATE_NO_WINDOW, func() {}
	}
	console.users++
	return windows.CREATE_NEW_PROCESS_GROUP, func() {
		console.Lock()
		defer console.Unlock()
		if console.users--; console.users == 0 {
			_, _ = windows.SetConsoleCP(console.input), windows.SetConsoleOutputCP(console.output)
		}
	}
}
