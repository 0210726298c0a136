// Package scaffold writes the folder of a new plugin.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"text/template"

	"golang.org/x/mod/modfile"

	"github.com/headwater/headwater/sdk/python"
)

const module = "github.com/headwater/headwater"

//go:embed templates
var templates embed.FS

// A Spec says which plugin to write.
type Spec struct {
	// Name is also the plugin's URL scheme.
	Name string
	// Kind is "source" or "storage", and Language is "go" or "python".
	Kind, Language string
	// SDK is the checkout that a Go plugin builds against. Without one, the
	// first command that Write returns is for naming it.
	SDK string
}

// Check reports what is wrong with the spec.
func (s Spec) Check() error {
	if !regexp.MustCompile(`^[a-z][a-z0-9_-]*$`).MatchString(s.Name) {
		return fmt.Errorf("the name %q is also a URL scheme: start it with a letter, and use only a-z, 0-9, - and _", s.Name)
	}
	if _, err := fs.Stat(templates, s.folder()); err != nil {
		return fmt.Errorf("there is no scaffold for a %s in %s; Python is for sources only", s.Kind, s.Language)
	}
	if s.SDK != "" && !isCheckout(s.SDK) {
		return fmt.Errorf("%s is not a checkout of Headwater: it has no go.mod for %s", s.SDK, module)
	}
	return nil
}

func isCheckout(dir string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
	return modfile.ModulePath(text) == module
}

// OwnCheckout returns the checkout that this program was built in, or "" if that
// is gone or was not recorded, as under -trimpath.
func OwnCheckout() string {
	_, file, _, _ := runtime.Caller(0)
	if dir := filepath.Join(file, "../../../../.."); filepath.IsAbs(dir) && isCheckout(dir) {
		return dir
	}
	return ""
}

func (s Spec) folder() string { return "templates/" + s.Language + "-" + s.Kind }

// Write makes the folder dir, which must not exist, and returns the commands
// that take the plugin from there to its first rows.
func (s Spec) Write(dir string) (next []string, err error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s already exists; choose another name, or move it away", dir)
	} else if err != nil {
		return nil, err
	}
	executable, support := "headwater-plugin-"+s.Name, s.writeModule
	next = []string{"go mod tidy && go build -o " + executable + " ."}
	if s.Language == "python" {
		support = func(dir string) error { return os.CopyFS(dir, python.Files) }
		next = []string{"python3 -m venv .venv && . .venv/bin/activate && pip install -r requirements.txt"}
	} else if s.SDK == "" {
		// The module is not published, so Go cannot look it up.
		next = append([]string{"go mod edit -replace " + module + "=/path/to/a/checkout/of/headwater"}, next...)
	}
	next = append(next, `export HEADWATER_PLUGIN_PATH="$PWD"`, "runner cat "+s.Name+"://demo --limit 5")
	if err := errors.Join(s.render(dir, executable, next), support(dir)); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return next, nil
}

func (s Spec) render(dir, executable string, next []string) error {
	files, err := template.ParseFS(templates, s.folder()+"/*.tmpl")
	if err != nil {
		return err
	}
	for _, file := range files.Templates() {
		var text bytes.Buffer
		if err := file.Execute(&text, map[string]string{"Name": s.Name, "Start": strings.Join(next, "\n")}); err != nil {
			return err
		}
		name, mode := strings.TrimSuffix(path.Base(file.Name()), ".tmpl"), fs.FileMode(0o666)
		switch name {
		case "plugin.py":
			name, mode = executable, 0o777
		case "gitignore":
			name = ".gitignore"
		}
		if err := os.WriteFile(filepath.Join(dir, name), text.Bytes(), mode); err != nil {
			return err
		}
	}
	return nil
}

func (s Spec) writeModule(dir string) error {
	text := fmt.Sprintf("module headwater-plugin-%s\n\ngo 1.26.0\n", s.Name)
	if s.SDK != "" {
		checkout, err := filepath.Abs(s.SDK)
		if err != nil {
			return err
		}
		text += fmt.Sprintf("\nrequire %s v0.0.0\n\nreplace %[1]s => %s\n", module, modfile.AutoQuote(checkout))
		// With the SDK's checksums, the modules that it was built with need no look-up.
		sums, err := os.ReadFile(filepath.Join(checkout, "go.sum"))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o666)
		}
		if err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "go.mod"), []byte(text), 0o666)
}
