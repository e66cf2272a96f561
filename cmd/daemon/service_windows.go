package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"

	"brine/internal/config"
	"brine/internal/logging"
	"brine/internal/process"
)

// servicePatience is how long the service manager is asked to wait for a start or a stop.
const servicePatience = 30 * time.Second

func runService(f flags) error {
	err := svc.Run(serviceName, minionService{f})
	if errors.Is(err, windows.ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) {
		return errors.New("only the service manager can run this; use sc start " + serviceName + ", or brine minion")
	}
	return err
}

type minionService struct{ flags flags }

// Execute implements svc.Handler.
func (s minionService) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (ownCode bool, code uint32) {
	patience := uint32(servicePatience.Milliseconds())
	status <- svc.Status{State: svc.StartPending, WaitHint: patience}
	process.OpenConsole()
	// Not the command's context: a user's logging off reaches a service as SIGTERM.
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	s.flags.manager = &serviceManager{started: make(chan chan<- os.Signal)}
	ended := make(chan error)
	go func() { ended <- run(ctx, []role{minionRole()}, s.flags, io.Discard, nil) }()
	var reload chan<- os.Signal
	for {
		select {
		case reload = <-s.flags.manager.started:
			status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown | svc.AcceptParamChange}
		case request := <-requests:
			switch request.Cmd {
			case svc.Stop, svc.Shutdown:
				status <- svc.Status{State: svc.StopPending, WaitHint: patience}
				stop()
			case svc.ParamChange:
				select {
				case reload <- syscall.SIGHUP:
				default: // one is due already
				}
			}
		case err := <-ended:
			if err == nil {
				return false, 0
			}
			s.logFailure(err)
			return true, 1
		}
	}
}

// logFailure stands in for the stderr that a service lacks.
func (s minionService) logFailure(failure error) {
	file := config.DefaultMinionLog()
	if settings, err := config.LoadMinion(s.flags.dir); err == nil && settings.LogFile != "" {
		file = settings.LogFile
	}
	log := logging.New(io.Discard)
	defer log.Close(time.Now())
	log.Apply(logging.Settings{File: file})
	log.Error(fmt.Sprintf("the service %s did not start", serviceName), "error", failure)
}
