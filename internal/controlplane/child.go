package controlplane

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// stopGrace is how long a child has to end by itself before it is killed.
const stopGrace = 15 * time.Second

// child is one run of a program.
type child struct {
	cmd *exec.Cmd
	// logStart is where this run's output begins in the log.
	logStart int64
	exited   chan struct{}
	asked    atomic.Bool
}

func startChild(path string, args []string, logPath string) (*child, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	c := &child{cmd: exec.Command(path, args...), exited: make(chan struct{})}
	if c.logStart, err = log.Seek(0, io.SeekEnd); err != nil {
		return nil, err
	}
	c.cmd.Stdout, c.cmd.Stderr = log, log
	// etcd takes flags from the environment, where they would be meant for another etcd.
	c.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ETCD_") })
	// In a group of its own the child misses the terminal's Ctrl-C, so that we can stop children in order.
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(c.cmd.SysProcAttr)

	started := make(chan error)
	go func() {
		// To the kernel the parent is this thread, so it must live as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.exited)
		err := c.cmd.Start()
		started <- err
		if err == nil {
			_ = c.cmd.Wait() // The outcome is in ProcessState.
		}
	}()
	return c, <-started
}

// end sends the signal and returns once the child is gone. A signal fails only if it is gone already.
func (c *child) end(signal syscall.Signal) {
	c.asked.Store(true)
	_ = c.cmd.Process.Signal(signal)
	select {
	case <-c.exited:
	case <-time.After(stopGrace):
		_ = c.cmd.Process.Kill()
		<-c.exited
	}
}
