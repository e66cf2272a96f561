package modules

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"brine/agent/system/mounts"
	"brine/agent/system/program"
	"brine/internal/function"
	"brine/internal/function/arg"
	"brine/internal/value"
)

func diskFunctions() []function.Function {
	table := func(name, doc, option, columns string) function.Function {
		return declared(name, doc, func(ctx context.Context, c *function.Call) (value.Value, error) {
			if strings.Trim(c.Text("args"), "aBhHiklPtTxv") != "" {
				return nil, errors.New("Invalid flag passed to " + name)
			}
			return diskFree(ctx, option+c.Text("args"), columns)
		}, arg.MaybeText("args"))
	}
	return []function.Function{
		table("disk.usage", "Returns each file system's blocks, as df counts them. `args` holds letters of df's options.", "-P", "filesystem 1K-blocks used available capacity"),
		table("disk.inodeusage", "Returns each file system's inodes.", "-iP", "filesystem inodes used free use"),
		declared("disk.percent", "Returns how full each file system is, or the one mounted at `args`.", diskPercent, arg.MaybeText("args")),
		declared("disk.blkid", "Returns the labels, ids and types of block devices.", func(ctx context.Context, c *function.Call) (value.Value, error) {
			return mounts.Identify(ctx, c.Text("device"), c.Text("token"))
		}, arg.MaybeText("device"), arg.MaybeText("token")),
	}
}

func diskFree(ctx context.Context, options, columns string) (*value.Dict, error) {
	// df fails if one file system cannot be asked, and still lists the others.
	text, err := program.Output(ctx, "df", options)
	if err != nil && (text == "" || program.Status(err) == 0) {
		return nil, err
	}
	row := regexp.MustCompile(`(?m)^(.+?) +([-\d]\S*) +([-\d]\S*) +([-\d]\S*) +(\d+%|-) +(/.*)$`)
	table := value.NewDict()
	for _, match := range row.FindAllStringSubmatch(text, -1) {
		table.Set(match[6], wordsAs(columns, match[1:6]))
	}
	return table, nil
}

func diskPercent(ctx context.Context, c *function.Call) (value.Value, error) {
	table, err := diskFree(ctx, "-P", "filesystem size used available capacity")
	shares := value.NewDict()
	for _, point := range table.Keys() {
		shares.SetKey(point, table.Dict(value.Text(point)).Get("capacity"))
	}
	if !c.Bool("args") {
		return shares, err
	}
	if share, found := shares.Lookup(c.Text("args")); found {
		return share, err
	}
	return value.NewDict(), err
}

func statusDiskUsage(_ context.Context, c *function.Call) (value.Value, error) {
	wanted := value.Strings(value.Tuple(c.Rest))
	active, err := mounts.Active()
	points := slices.DeleteFunc(slices.Clone(wanted), func(word string) bool { return !path.IsAbs(word) })
	for _, mount := range active {
		if len(wanted) == 0 || slices.ContainsFunc(wanted, func(glob string) bool { matched, _ := path.Match(glob, mount.Type); return matched }) {
			points = append(points, mount.Point)
		}
	}
	usage := value.NewDict()
	for _, point := range points {
		if available, total, err := mounts.Space(point); err == nil {
			usage.Set(point, value.NewDict().Set("available", value.Int(available)).Set("total", value.Int(total)))
		} else if !errors.Is(err, fs.ErrNotExist) {
			usage.Set(point, value.NewDict().Set("available", nil).Set("total", nil))
		}
	}
	return usage, err
}
