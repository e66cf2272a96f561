package api

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// servePage serves a web console's own files, if the request is for one of them.
func (x *exchange) servePage(path string, isRoute bool) (served bool) {
	if x.r.Method != http.MethodGet && x.r.Method != http.MethodHead {
		return false
	}
	if name, found := below(path, x.settings.StaticPath); found && x.settings.Static != "" {
		if file, err := os.OpenInRoot(x.settings.Static, filepath.FromSlash(name)); err == nil && x.sendFile(file) {
			return true
		}
	}
	// A browser gets the page for any address, so that the console's own links can be reloaded.
	_, atApp := below(path, x.settings.AppPath)
	if x.settings.App == "" || !strings.HasPrefix(x.r.Header.Get("Accept"), "text/html") && (!atApp || isRoute) {
		return false
	}
	file, err := os.Open(x.settings.App)
	if err != nil {
		x.Log.Warn("the page that rest_cherrypy:app names cannot be read", "error", err)
	}
	return err == nil && x.sendFile(file)
}

func (x *exchange) sendFile(file *os.File) bool {
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	http.ServeContent(x.w, x.r, info.Name(), info.ModTime(), file)
	return true
}
