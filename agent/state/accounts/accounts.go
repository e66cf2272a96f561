// Package accounts holds the user and group states.
package accounts

import (
	"strings"

	"brine/agent/state/step"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

// Functions returns the user and group states.
func Functions() []step.Function {
	name, local := arg.Text("name"), function.Lacking("local", value.Bool(false))
	return []step.Function{{
		Name: "user.present", Doc: "Ensures that a user exists, with these settings. `loginclass` and `win_*` mean nothing on Linux.", Apply: userPresent,
		Params: function.Params(
			name, arg.Maybe("uid"), arg.Maybe("gid"), arg.Maybe("usergroup"), arg.Maybe("groups"), arg.Maybe("optional_groups"), arg.On("remove_groups"),
			arg.Maybe("home"), arg.On("createhome"), arg.Off("persist_home"), arg.Maybe("password"), arg.Off("hash_password"), arg.On("enforce_password"),
			arg.Off("empty_password"), arg.Maybe("shell"), arg.On("unique"), arg.Off("system"), arg.MaybeText("fullname"), arg.MaybeText("roomnumber"),
			arg.MaybeText("workphone"), arg.MaybeText("homephone"), arg.MaybeText("other"), arg.Maybe("loginclass"), arg.MaybeInt("date"),
			arg.MaybeInt("mindays"), arg.MaybeInt("maxdays"), arg.MaybeInt("inactdays"), arg.MaybeInt("warndays"), arg.MaybeInt("expire"),
			arg.Maybe("win_homedrive"), arg.Maybe("win_profile"), arg.Maybe("win_logonscript"), arg.Maybe("win_description"), arg.Off("nologinit"),
			arg.Off("allow_uid_change"), arg.Off("allow_gid_change"), arg.Maybe("password_lock"), local,
		),
	}, {
		Name: "user.absent", Doc: "Ensures that a user does not exist.", Apply: userAbsent,
		Params: function.Params(name, arg.Off("purge"), arg.Off("force"), local),
	}, {
		Name: "group.present", Doc: "Ensures that a group exists, with this number and these members.", Apply: groupPresent,
		Params: function.Params(name, arg.MaybeInt("gid"), arg.Off("system"), arg.Maybe("addusers"), arg.Maybe("delusers"), arg.Maybe("members"), arg.Off("non_unique"), local),
	}, {
		Name: "group.absent", Doc: "Ensures that a group does not exist.", Apply: groupAbsent, Params: function.Params(name, local),
	}}
}

// report logs a program's complaint, which Salt's comments leave out, and says whether all went well.
func report(s *step.Step, err error) bool {
	if err != nil {
		s.Log.Error("changing an account failed", "name", s.Name(), "error", err)
	}
	return err == nil
}

func listing(changes *value.Dict) string {
	var text strings.Builder
	for key, wanted := range changes.All() {
		text.WriteString(value.Text(key) + ": " + value.Text(wanted) + "\n")
	}
	return text.String()
}
