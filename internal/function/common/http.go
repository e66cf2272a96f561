package common

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/lack"
	"brine/internal/value"
	"brine/internal/web"
	"brine/internal/yaml"
)

func (e *Env) httpFunctions() []function.Function {
	params := function.Params(function.ByName(), arg.TextOr("method", http.MethodGet), function.Optional("params", function.Dict, nil), arg.Maybe("data"), arg.MaybeText("data_file"),
		function.Optional("header_dict", function.Dict, nil), function.Optional("header_list", function.List, nil), arg.MaybeText("username"), arg.MaybeText("password"),
		arg.Off("decode"), arg.TextOr("decode_type", "auto"), arg.On("decode_body"), arg.Off("status"), arg.Off("headers"), arg.Off("text"), arg.On("raise_error"),
		arg.Maybe("verify_ssl"), arg.MaybeText("ca_bundle"), arg.Maybe("cert"), arg.MaybeText("agent"), function.Optional("opts", function.Dict, nil),
		arg.Maybe("backend"), arg.Maybe("hide_fields"))
	for name := range strings.FieldsSeq("auth header_file cookies text_out headers_out decode_out") {
		params = append(params, function.Lacking(name, nil))
	}
	for name := range strings.FieldsSeq("data_render header_render persist_session formdata stream handle test") {
		params = append(params, function.Lacking(name, no))
	}
	return []function.Function{{
		Name: "http.query", Doc: "Makes a web request. A failure comes back under `error`.", Params: append(function.Params(arg.Text("url")), params...), Run: e.query,
	}, {
		Name: "http.wait_for_successful_query", Doc: "Repeats http.query until it succeeds or `wait_for` seconds have passed.", Run: e.waitForQuery,
		Params: slices.Concat(function.Params(arg.Text("url"), function.Optional("wait_for", function.Number, value.Int(300))), params,
			function.Params(function.Optional("request_interval", function.Number, value.Int(1)))),
	}}
}

func (e *Env) waitForQuery(ctx context.Context, c *function.Call) (value.Value, error) {
	waiting, cancel := context.WithTimeout(ctx, c.Seconds("wait_for"))
	defer cancel()
	for {
		answer, err := value.RequireDict(e.query(ctx, c))
		if err != nil || !answer.Has("error") {
			return answer, err
		}
		select {
		case <-waiting.Done():
			return answer, context.Cause(ctx)
		case <-time.After(c.Seconds("request_interval")):
		}
	}
}

func formEncoded(fields *value.Dict) string {
	var pairs []string
	for key, field := range fields.All() {
		pairs = append(pairs, url.QueryEscape(value.Text(key))+"="+url.QueryEscape(value.Text(field)))
	}
	return strings.Join(pairs, "&")
}

func requestOf(c *function.Call, opts *value.Dict) (web.Request, error) {
	r := web.Request{Method: c.Text("method"), URL: c.Text("url"), Header: headersOf(c), Body: c.Text("data"), CABundle: c.Text("ca_bundle")}
	if verify := c.Value("verify_ssl"); verify == nil {
		r.Insecure = opts.Get("verify_ssl") == no
	} else {
		r.Insecure = !value.Truthy(verify)
	}
	files := append(arg.Texts(c.Value("cert")), "", "")
	r.Cert, r.Key = files[0], files[1]
	if c.Bool("params") && strings.Contains(r.URL, "?") {
		r.URL += "&" + formEncoded(c.Dict("params"))
	} else if c.Bool("params") {
		r.URL += "?" + formEncoded(c.Dict("params"))
	}
	if _, isText := value.AsString(c.Value("data")); c.Dict("data") != nil {
		r.Body = formEncoded(c.Dict("data"))
	} else if !isText && c.Value("data") != nil {
		r.Body = value.Text(c.Value("data"))
	}
	if !c.Bool("data_file") {
		return r, nil
	}
	body, err := readBounded(c.Text("data_file"))
	r.Body = string(body)
	return r, err
}

func headersOf(c *function.Call) http.Header {
	scratch := http.Request{Header: http.Header{}}
	if c.Text("method") == http.MethodPost {
		scratch.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if c.Bool("agent") {
		scratch.Header.Set("User-Agent", c.Text("agent"))
	}
	if c.Bool("username") {
		scratch.SetBasicAuth(c.Text("username"), c.Text("password"))
	}
	for name, content := range c.Dict("header_dict").All() {
		scratch.Header.Set(value.Text(name), value.Text(content))
	}
	for _, line := range value.Strings(c.Value("header_list")) {
		if name, content, found := strings.Cut(line, ":"); found {
			scratch.Header.Set(strings.TrimSpace(name), strings.TrimSpace(content))
		}
	}
	return scratch.Header
}

func readAnswer(body io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(body, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("the answer is larger than %d MiB", maxFileBytes>>20)
	}
	return content, err
}

func bodyOf(response *http.Response) ([]byte, error) {
	if response.Header.Get("Content-Encoding") != "gzip" || response.Request.Method == http.MethodHead {
		return readAnswer(response.Body)
	}
	plain, err := gzip.NewReader(response.Body)
	if err != nil {
		return nil, err
	}
	return readAnswer(plain)
}

func (e *Env) query(ctx context.Context, c *function.Call) (value.Value, error) {
	opts, answer := e.Opts().Copy().Update(c.Dict("opts")), value.NewDict()
	request, err := requestOf(c, opts)
	if err != nil {
		return nil, err
	}
	var content []byte
	response, err := web.Do(ctx, opts, request)
	if err == nil {
		defer response.Body.Close()
		content, err = bodyOf(response)
	}
	if err != nil {
		if c.Bool("status") {
			answer.Set("status", value.Int(0))
		}
		return answer.SetStr("error", err.Error()), context.Cause(ctx)
	}
	body := value.FromRaw(string(content))
	if !c.Bool("decode_body") {
		body = value.Bytes(content)
	}
	if reason := web.Failure(response); reason != "" && c.Bool("raise_error") {
		return answer.Set("status", value.Int(response.StatusCode)).SetStr("error", reason).Set("body", body), nil
	}
	return answer, describeAnswer(c, response, answer.Set("body", body))
}

func describeAnswer(c *function.Call, response *http.Response, answer *value.Dict) (err error) {
	if c.Bool("status") {
		answer.Set("status", value.Int(response.StatusCode))
	}
	if c.Bool("headers") {
		headers := value.NewDict()
		for _, name := range slices.Sorted(maps.Keys(response.Header)) {
			headers.SetStr(name, strings.Join(response.Header[name], ","))
		}
		answer.Set("headers", headers)
	}
	kind := c.Text("decode_type")
	if kind == "auto" {
		kind = cmp.Or(response.Header.Get("Content-Type"), "json")
	}
	var decoded value.Value
	switch {
	case !c.Bool("decode"):
	case strings.Contains(kind, "xml"):
		return lack.Errorf("brine does not decode XML")
	case strings.Contains(kind, "json"):
		decoded, err = value.DecodeJSON(answer.Str("body"))
		answer.Set("dict", decoded)
	case strings.Contains(kind, "yaml"):
		decoded, err = yaml.Load([]byte(answer.Str("body")))
		answer.Set("dict", decoded)
	}
	if c.Bool("text") || c.Bool("decode") && !answer.Has("dict") {
		answer.Set("text", answer.Get("body"))
	}
	return err
}
