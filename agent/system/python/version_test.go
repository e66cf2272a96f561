package python

import (
	"encoding/json"
	"strings"
	"testing"

	"brine/agent/system/tool"
	"brine/internal/process"
)

func TestRequirementsAllowWhatPipDoes(t *testing.T) {
	versions := strings.Fields("1 1.0 1.0.1 1.1 2 1.0a1 1.0b2 1.0rc1 1.0.dev1 1.0.post1 1.0-2 1.0a1.dev1 1!0.5 1.10")
	var cases [][2]string
	for _, have := range append(versions, "1.0+local") {
		cases = append(cases, [2]string{have, "==1.*"}, [2]string{have, "!=1.0.*"}, [2]string{have, "~=1.0"}, [2]string{have, "~=1.0.0"}, [2]string{have, ">=1, <2"})
		for _, wanted := range versions {
			for operator := range strings.FieldsSeq("== != <= >=") {
				cases = append(cases, [2]string{have, operator + wanted})
			}
		}
		cases = append(cases, [2]string{have, "<1.0"}, [2]string{have, ">1.1"}, [2]string{have, "<1.0rc1"})
	}
	input, _ := json.Marshal(cases)
	out, err := tool.Checked(tool.RunCommand(t.Context(), process.Command{Stdin: string(input), Args: []string{"/usr/bin/python3", "-c", `
import json, sys
from pip._vendor.packaging.specifiers import SpecifierSet
print(json.dumps([SpecifierSet(wanted).contains(have, prereleases=True) for have, wanted in json.load(sys.stdin)]))`}}))
	if err != nil {
		t.Skipf("this test needs the system's pip: %v", err)
	}
	var allowed []bool
	if err := json.Unmarshal([]byte(out.Stdout), &allowed); err != nil || len(allowed) != len(cases) {
		t.Fatal(err, out)
	}
	for i, c := range cases {
		if r, err := ParseRequirement("name" + c[1]); err != nil || r.Allows(c[0]) != allowed[i] {
			t.Errorf("%v: want %v (%v)", c, allowed[i], err)
		}
	}
}

func TestProjectOfARequirement(t *testing.T) {
	for text, project := range map[string]string{
		"Zope.Interface[test] >= 5 ; python_version > '3'": "zope-interface",
		"name @ https://example.org/name.zip":              "name",
		"git+https://example.org/x.git@v1#egg=My_Name&a=b": "my-name",
		"git+ssh://git@example.org/x.git":                  "",
		"/srv/Some_Name-1.0-py3-none-any.whl":              "some-name",
		"./folder":                                         "",
		"name=1":                                           "refused",
		"--index-url":                                      "refused",
		"two words":                                        "refused",
	} {
		r, err := ParseRequirement(text)
		if err != nil {
			r.Project = "refused"
		}
		if r.Project != project {
			t.Errorf("%s gave %q (%v), want %q", text, r.Project, err, project)
		}
	}
}
