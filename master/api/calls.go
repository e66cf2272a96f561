package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"brine/internal/function"
	"brine/internal/value"
	"brine/master/runners"
)

// call serves the runner and wheel clients.
func (x *exchange) call(who caller, kind runners.Kind, async bool, command *value.Dict) (value.Value, error) {
	f := &fields{Dict: command}
	fun, timeout := f.text("fun"), cmp.Or(f.seconds("timeout"), x.Config.APITimeout)
	declared := x.Functions(kind).Lookup(fun)
	arg := f.callArgs(declared, kind == runners.Runner && !async)
	if f.fault != nil {
		return nil, f.fault
	}
	jid, done, err := x.Call(who.Login, kind, fun, arg)
	switch tag := kind.Tag(jid); {
	case errors.Is(err, ErrForbidden):
		return nil, refuse(http.StatusUnauthorized, `Authentication failure of type "%s" occurred for user %s.`, who.by, who.User)
	case err != nil:
		return nil, refuse(http.StatusServiceUnavailable, "%v", err)
	case declared == nil && kind == runners.Runner:
		return nil, refuse(http.StatusBadRequest, "'%s' is not available.", fun)
	case async:
		return value.NewDict().SetStr("tag", tag).SetStr("jid", jid), nil
	}
	select {
	case ended := <-done:
		return resultOf(kind, ended, f.flag("full_return")), nil
	case <-time.After(timeout):
		return nil, refuse(http.StatusGatewayTimeout, "Job %s is still running", jid)
	case <-x.r.Context().Done():
		return nil, refuse(http.StatusServiceUnavailable, "Salt Master is not available.")
	}
}

// callArgs joins arg, kwarg and the command's other fields. As in Salt, a field that the function does not take is passed over.
func (f *fields) callArgs(declared *function.Function, waits bool) []value.Value {
	var words []value.Value
	for _, item := range f.args() {
		if text, isText := item.(value.Str); isText {
			words = append(words, function.ParseArgs([]string{string(text)})...)
		} else {
			words = append(words, item)
		}
	}
	args, kwargs := function.SplitArgs(words)
	kwargs = kwargs.Copy().Update(f.dict("kwarg"))
	own := []string{"client", "fun", "arg", "kwarg", "username", "password", "eauth", "token", "token_expire", "user", "key", "full_return"}
	if waits {
		own = append(own, "timeout")
	}
	for key, item := range f.All() {
		if name := value.Text(key); !slices.Contains(own, name) && declared != nil && declared.Takes(name) {
			kwargs.Set(name, item)
		}
	}
	return function.JoinArgs(args, kwargs)
}

func resultOf(kind runners.Kind, ended *value.Dict, full bool) value.Value {
	tag := kind.Tag(ended.Str("jid"))
	switch {
	case kind == runners.Wheel:
		data := value.NewDict().Set("fun", ended.Get("fun")).Set("jid", ended.Get("jid")).SetStr("tag", tag).
			Set("user", ended.Get("user")).Set("return", ended.Get("return")).Set("success", ended.Get("success"))
		return value.NewDict().SetStr("tag", tag).Set("data", data)
	case full:
		return value.NewDict().Set("data", ended).SetStr("tag", tag+"/ret")
	}
	return ended.Get("return")
}
