package config

import (
	"fmt"
	"strings"
	"testing"

	"brine/internal/value"
)

func TestTheClustersPasswordIsInNoOptionOrMessage(t *testing.T) {
	for address, valid := range map[string]bool{
		"postgres://u:hunter2@db/brine": true, "postgresql:///brine?host=/run/postgresql&password=hunter2": true, "postgres://u:hunter2%40@a:1,b:2/brine": true,
		"sdb://env/TOKEN": false, "mysql://u:hunter2@db": false, "host=db password=hunter2": false, "{password: hunter2}": false, "[hunter2]": false, "''": false,
		"postgres://u:1/hunter2@db/brine": false, "postgres://u:a@hunter2@db/brine": false, "postgres://u:1?hunter2@db": false, "postgres://u:%hunter2@db": false,
	} {
		m := master(t, "env: {driver: env}\nbrine:\n  cluster: "+address+"\n")
		if told := fmt.Sprint(value.Repr(m.Opts), m.Notices, m.Refusals); strings.Contains(told, "hunter2") || strings.Contains(told, "s3cret") {
			t.Errorf("%s: the password is in %s", address, told)
		}
		if err := m.Refused(); (err == nil) != valid || valid && m.Brine.Cluster != address || !valid && !strings.Contains(err.Error(), "master:3: brine:cluster") {
			t.Errorf("%s: got %q and %v", address, m.Brine.Cluster, err)
		}
	}
}

func TestAMisplacedClusterAddressIsNotQuoted(t *testing.T) {
	for _, text := range []string{"brine: postgres://u:hunter2@db", "brine: {cluster:postgres://u:hunter2@db}", "brine:\n  cluster:postgresql://u:hunter2@db"} {
		_, err := loadMaster(folder(t, "master", text), testHost())
		if told := fmt.Sprint(err); !strings.Contains(told, "://<hidden>") || strings.Contains(told, "hunter2") {
			t.Errorf("%s: got %s", text, told)
		}
	}
}

func TestTheClusterSettingReadsTheSameHoweverItIsSaved(t *testing.T) {
	for _, text := range []string{"\ufeffbrine:\r\n  cluster: postgres://db/x  \r\n", "brine:\n    cluster:   ' postgres://db/x' # ours", "brine:\n  cluster: |\n    postgres://db/x\n"} {
		equal(t, text, master(t, text).Brine.Cluster, "postgres://db/x")
	}
}
