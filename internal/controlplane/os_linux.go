package controlplane

import "syscall"

// canHoldPort says that a child can listen on a port that we keep bound.
const canHoldPort = true

func dieWithParent(attr *syscall.SysProcAttr) {
	attr.Pdeathsig = syscall.SIGKILL
}
