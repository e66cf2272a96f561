package regional

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"brine/agent/system/conffile"
	"brine/agent/system/tool"
)

const debianLocale = "/etc/default/locale"

func checkLocale(name string) error {
	if !regexp.MustCompile(`^\w[\w.@-]*( [\w-]+)?$`).MatchString(name) {
		return fmt.Errorf("%q is not a valid locale", name)
	}
	return nil
}

// localeFile is the file that holds the system's locale.
func localeFile(family string) (*conffile.File, error) {
	f, err := conffile.Load("/etc/locale.conf")
	if err == nil && !f.Exists && family == "Debian" {
		return conffile.Load(debianLocale)
	}
	return f, err
}

// assignments returns a file's NAME=value lines, without quotes.
func assignments(f *conffile.File) []string {
	var all []string
	for _, line := range f.Lines {
		if line = strings.TrimSpace(line); strings.Contains(line, "=") && (strings.HasPrefix(line, "LANG") || strings.HasPrefix(line, "LC_")) {
			all = append(all, strings.NewReplacer(`"`, "", "'", "").Replace(line))
		}
	}
	return all
}

func isLang(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "LANG=") }

// Locale is the system's LANG, or is empty. family is the os_family grain.
func Locale(family string) (string, error) {
	f, err := localeFile(family)
	if err != nil {
		return "", err
	}
	for _, line := range slices.Backward(assignments(f)) {
		if isLang(line) {
			return strings.TrimPrefix(line, "LANG="), nil
		}
	}
	return "", nil
}

// SetLocale sets the system's LANG: through systemd where that will, and else in the file.
func SetLocale(ctx context.Context, family, name string) error {
	if err := checkLocale(name); err != nil {
		return err
	}
	f, err := localeFile(family)
	if err != nil {
		return err
	}
	if tool.Booted() && tool.Installed("localectl") {
		others := slices.DeleteFunc(assignments(f), isLang)
		if out, err := tool.Run(ctx, append([]string{"localectl", "set-locale", "LANG=" + name}, others...)...); err != nil || out.OK() {
			return err
		}
	}
	line, found := `LANG="`+name+`"`, false
	for i := range f.Lines {
		if isLang(f.Lines[i]) {
			f.Lines[i], found = line, true
		}
	}
	if !found {
		f.Lines = append(f.Lines, line)
	}
	return f.Save()
}

// Locales lists the locales that have been generated.
func Locales(ctx context.Context) ([]string, error) {
	out, err := tool.Checked(tool.Run(ctx, "locale", "-a"))
	return out.Lines(), err
}

// normalLocale spells a name as locale -a does, and drops a character map after it.
func normalLocale(name string) string {
	name, _, _ = strings.Cut(name, " ")
	return strings.ToLower(strings.ReplaceAll(name, "-", ""))
}

// HasLocale reports whether a locale has been generated.
func HasLocale(ctx context.Context, name string) (bool, error) {
	all, err := Locales(ctx)
	return slices.ContainsFunc(all, func(known string) bool { return normalLocale(known) == normalLocale(name) }), err
}

// GenerateLocale compiles a locale, and reports whether it is there afterwards.
func GenerateLocale(ctx context.Context, name string) (bool, error) {
	if err := checkLocale(name); err != nil {
		return false, err
	}
	bare, charmap, _ := strings.Cut(name, " ")
	args := []string{"locale-gen"}
	if tool.Installed("locale-gen") {
		if listed, err := listForGeneration(name); err != nil || !listed {
			return false, err
		}
	} else {
		withCodeset, modifier, _ := strings.Cut(bare, "@")
		source, codeset, _ := strings.Cut(withCodeset, ".")
		if args = []string{"localedef", "--inputfile=" + strings.TrimSuffix(source+"@"+modifier, "@"), bare}; charmap == "" {
			charmap = codeset
		}
		if charmap != "" {
			args = append(args, "--charmap="+charmap)
		}
	}
	if _, err := tool.Run(ctx, args...); err != nil {
		return false, err
	}
	return HasLocale(ctx, name)
}

// listForGeneration enables a locale in /etc/locale.gen, and reports whether the system supports it.
func listForGeneration(name string) (bool, error) {
	text, err := tool.ReadText("/usr/share/i18n/SUPPORTED")
	supported := strings.Split(text, "\n")
	known := slices.IndexFunc(supported, func(line string) bool { return normalLocale(line) == normalLocale(name) })
	if known < 0 {
		return false, err
	}
	f, err := conffile.Load("/etc/locale.gen")
	if err != nil {
		return false, err
	}
	entry := supported[known]
	if i := slices.IndexFunc(f.Lines, func(line string) bool { return strings.Trim(line, "# \t") == entry }); i < 0 {
		f.Lines = append(f.Lines, entry)
	} else if !slices.Contains(f.Lines, entry) {
		f.Lines[i] = entry
	}
	return true, f.Save()
}
