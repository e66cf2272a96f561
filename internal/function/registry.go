package function

import (
	"context"
	"maps"
	"slices"
	"strings"

	"brine/internal/platform"
	"brine/internal/value"
)

// Registry is a set of functions. Once filled it is safe for concurrent use.
type Registry struct {
	functions map[string]*Function
	// withheld maps the functions that KeepTo took out to the system that lacks them.
	withheld map[string]platform.System
}

// NewRegistry returns a registry of functions.
func NewRegistry(functions ...Function) *Registry {
	r := &Registry{functions: make(map[string]*Function, len(functions))}
	r.Add(functions...)
	return r
}

// Add declares functions, replacing any of the same name.
func (r *Registry) Add(functions ...Function) {
	for i := range functions {
		r.functions[functions[i].Name] = &functions[i]
	}
}

// KeepTo takes out the functions that do not work on a system.
func (r *Registry) KeepTo(system platform.System) {
	r.withheld = map[string]platform.System{}
	for name := range r.functions {
		if !system.HasFunction(name) {
			delete(r.functions, name)
			r.withheld[name] = system
		}
	}
}

// missing is the error for a function that is not here. ending follows Salt's words, unless the system is the reason.
func (r *Registry) missing(name, ending string) error {
	if system, isWithheld := r.withheld[name]; isWithheld {
		ending = ": brine lacks it on " + system.String()
	}
	return Lackf(Missing, "'%s' is not available%s", name, ending)
}

// Has reports whether a function exists.
func (r *Registry) Has(name string) bool { return r.functions[name] != nil }

// Lookup returns a function's declaration, or nil.
func (r *Registry) Lookup(name string) *Function { return r.functions[name] }

// Names lists the functions in order.
func (r *Registry) Names() []string { return slices.Sorted(maps.Keys(r.functions)) }

// Docs maps each function that wanted accepts to its usage.
func (r *Registry) Docs(wanted func(name string) bool) *value.Dict {
	docs := value.NewDict()
	for _, name := range r.Names() {
		if wanted(name) {
			docs.SetStr(name, r.functions[name].Usage())
		}
	}
	return docs
}

// Call calls a function as a template does. kwargs may be nil.
func (r *Registry) Call(ctx context.Context, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	returned, _, err := r.call(ctx, nil, name, args, kwargs)
	return returned, err
}

// Result is the outcome of a job, in the fields of Salt's return.
type Result struct {
	Return  value.Value
	Retcode int
	Success bool
	// Out names an outputter, or is empty.
	Out string
	// Err is why the function gave no result. Return then holds Salt's wording of it.
	Err error
	// Fallback, if set, says that a stock salt-call ran the job, and why.
	Fallback string
}

// Run calls a function for a job. job holds the job's fields and may be nil. arg is the
// job's argument list, with keywords as `{__kwarg__: true, ...}` or as "key=value".
func (r *Registry) Run(ctx context.Context, job *value.Dict, name string, arg []value.Value) Result {
	if job == nil {
		job = value.NewDict()
	}
	// The job's fields go back in its return, so the function gets its own copy to change.
	args, kwargs := SplitArgs(value.Clone(value.Tuple(arg)).(value.Tuple))
	returned, retcode, err := r.call(ctx, job, name, args, kwargs)
	if err != nil {
		return Result{Return: r.explain(name, err), Retcode: 1, Out: "nested", Err: err}
	}
	if retcode == 0 && reportsFailure(returned) {
		retcode = 1
	}
	return Result{Return: returned, Retcode: retcode, Success: retcode == 0, Out: r.functions[name].Out}
}

func (r *Registry) call(ctx context.Context, job *value.Dict, name string, args []value.Value, kwargs *value.Dict) (returned value.Value, retcode int, err error) {
	f := r.functions[name]
	if f == nil {
		return nil, 0, r.missing(name, ".")
	}
	defer func() {
		if cause := recover(); cause != nil {
			returned, err = nil, Errorf(Crashed, "%s panicked: %v", name, cause)
		}
	}()
	call, err := f.Bind(args, kwargs)
	if err != nil {
		return nil, 0, err
	}
	call.Job = job
	returned, err = f.Run(ctx, call)
	return returned, call.Retcode, err
}

func (r *Registry) explain(name string, err error) value.Value {
	message := Describe(name, err)
	switch f := r.functions[name]; {
	case f == nil:
		if near := r.Docs(func(other string) bool { return strings.HasPrefix(other, name) }); near.Len() > 0 {
			return near.SetStr(name, message)
		}
	case KindOf(err) == BadArguments:
		message += "\n" + f.Usage()
	}
	return value.Str(message)
}

func reportsFailure(returned value.Value) bool {
	d, _ := returned.(*value.Dict)
	return d.Has("result") && !d.Bool("result") || d.Has("success") && !d.Bool("success")
}
