package programs

import (
	"path"
	"path/filepath"
	"strings"
)

// Module is the path of truescale's main module, which holds the server.
const Module = "github.com/truescale/truescale"

// Program is a main package and the file that it is built to.
type Program struct {
	// Path is the binary's path relative to the output folder, with forward slashes.
	Path string
	// Alias, if set, is a second name that the binary needs in the same folder.
	Alias string
	// Package is the import path of the main package.
	Package string
	// LinkerFlags are added to those that every program gets.
	LinkerFlags string

	// stock is true for a program that contains none of our code. It reports Kubernetes' version without
	// our suffix.
	stock bool
	// custom is true for a program that a user has written, which only that user's module can build.
	custom bool
}

// The programs of a control plane. Each of the unmodified ones is a tool directive in the go.mod of [Module].
var (
	APIServer = Program{Path: "bin/kube-apiserver", Package: Module + "/cmd/kube-apiserver"}

	Etcd              = Program{Path: "bin/etcd", Package: "go.etcd.io/etcd/server/v3", stock: true}
	Kubectl           = kubernetes("bin", "kubectl")
	ControllerManager = kubernetes("bin", "kube-controller-manager")
	Scheduler         = kubernetes("bin", "kube-scheduler")
	StockAPIServer    = kubernetes("stock", "kube-apiserver")
)

// BinDirVariable names an environment variable. If it is set, tests run the programs in that folder.
const BinDirVariable = "TRUESCALE_BIN_DIR"

// Name is the binary's file name.
func (p Program) Name() string {
	return path.Base(p.Path)
}

// In returns the program's path in a folder of ready programs. The stock API server has the same name
// as ours, so it is in the subfolder "stock".
func (p Program) In(dir string) string {
	return filepath.Join(dir, filepath.FromSlash(strings.TrimPrefix(p.Path, "bin/")))
}

func kubernetes(dir, name string) Program {
	return Program{Path: path.Join(dir, name), Package: "k8s.io/kubernetes/cmd/" + name, stock: true}
}
