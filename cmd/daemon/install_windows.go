package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"brine/internal/config"
	"brine/internal/winacl"
)

func connectToManager() (*mgr.Mgr, error) {
	manager, err := mgr.Connect()
	if err != nil {
		return nil, fmt.Errorf("cannot reach the service manager, which takes an administrator's prompt: %w", err)
	}
	return manager, nil
}

func installService(f flags, out io.Writer) error {
	manager, err := connectToManager()
	if err != nil {
		return err
	}
	defer manager.Disconnect()
	program, err := os.Executable()
	if err = cmp.Or(err, f.settle(), checkSaltIsOff(manager)); err != nil {
		return err
	}
	if err := prepareConfiguration(f.dir); err != nil {
		return err
	}
	service, err := manager.CreateService(serviceName, program, mgr.Config{
		DisplayName: "brine minion", Description: "Runs the jobs that Salt masters send.", StartType: mgr.StartAutomatic,
	}, "service", "run", "-c", f.dir)
	if errors.Is(err, windows.ERROR_SERVICE_EXISTS) {
		return fmt.Errorf("the service %s is installed already; brine service remove takes it away", serviceName)
	} else if err != nil {
		return err
	}
	defer service.Close()
	const forgetFailuresAfter = 24 * 60 * 60 // seconds
	if err := service.SetRecoveryActions([]mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: 5 * time.Second}}, forgetFailuresAfter); err != nil {
		return errors.Join(fmt.Errorf("cannot have the service restarted after a crash: %w", err), service.Delete())
	}
	_, err = fmt.Fprintf(out, "Installed %s, with the configuration in %s. It starts at boot, or now with: sc.exe start %[1]s\n", serviceName, f.dir)
	return err
}

// checkSaltIsOff keeps two minions with one key from both running each job.
func checkSaltIsOff(manager *mgr.Mgr) error {
	salt, err := manager.OpenService("salt-minion")
	if err != nil {
		return nil // there is none
	}
	defer salt.Close()
	var settings struct {
		windows.QUERY_SERVICE_CONFIG
		_ [8000]byte // for the texts that it points to
	}
	errSettings := windows.QueryServiceConfig(salt.Handle, &settings.QUERY_SERVICE_CONFIG, uint32(unsafe.Sizeof(settings)), new(uint32))
	status, err := salt.Query()
	if err = cmp.Or(errSettings, err); err != nil || settings.StartType != mgr.StartAutomatic && status.State == svc.Stopped {
		return err
	}
	return errors.New("the service salt-minion runs, or starts at boot; first do: sc.exe stop salt-minion, and sc.exe config salt-minion start= disabled")
}

// prepareConfiguration sees that the minion can start, and that no ordinary user has a say in what SYSTEM will read.
func prepareConfiguration(dir string) error {
	if !isConfigured(dir, "minion") {
		return fmt.Errorf("%s has no minion file, nor any in minion.d; write one that names the master", dir)
	}
	settings, err := config.LoadMinion(dir)
	if err == nil {
		err = settings.Refused()
	}
	if err == nil && dir == config.DefaultDir { // any other may hold what is not the minion's
		err = winacl.Restrict(dir)
	}
	if err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error { return cmp.Or(err, winacl.CheckOwner(path)) })
}

func removeService(ctx context.Context, out io.Writer) error {
	manager, err := connectToManager()
	if err != nil {
		return err
	}
	defer manager.Disconnect()
	service, err := manager.OpenService(serviceName)
	if err != nil {
		return fmt.Errorf("the service %s: %w", serviceName, err)
	}
	defer service.Close()
	if err := stopService(ctx, service); err != nil {
		return err
	}
	if err := service.Delete(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Removed %s. Its configuration and keys stay.\n", serviceName)
	return err
}

func stopService(ctx context.Context, service *mgr.Service) error {
	ctx, cancel := context.WithTimeoutCause(ctx, servicePatience, fmt.Errorf("%s did not stop within %v, and is not removed", serviceName, servicePatience))
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		status, err := service.Query()
		if err != nil || status.State == svc.Stopped {
			return err
		}
		if status.State == svc.Running {
			_, _ = service.Control(svc.Stop) // the next look tells
		}
	}
	return context.Cause(ctx)
}
