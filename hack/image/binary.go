package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// processor is what an ELF header says about the machine that a program is for.
type processor struct {
	machine elf.Machine
	order   elf.Data
}

var processors = map[string]processor{
	"amd64":   {elf.EM_X86_64, elf.ELFDATA2LSB},
	"arm64":   {elf.EM_AARCH64, elf.ELFDATA2LSB},
	"ppc64le": {elf.EM_PPC64, elf.ELFDATA2LSB},
	"s390x":   {elf.EM_S390, elf.ELFDATA2MSB},
	"riscv64": {elf.EM_RISCV, elf.ELFDATA2LSB},
	"arm":     {elf.EM_ARM, elf.ELFDATA2LSB},
}

// checkBinary returns an error if the binary could not start in a container of the base image.
func checkBinary(binary, arch string, base v1.Image) error {
	wanted, known := processors[arch]
	if !known {
		return fmt.Errorf("%q is not an architecture that Kubernetes runs on: use a name such as amd64 or arm64", arch)
	}
	advice := fmt.Sprintf("build it with CGO_ENABLED=0 GOOS=linux GOARCH=%s", arch)
	file, err := elf.Open(binary)
	if _, malformed := errors.AsType[*elf.FormatError](err); malformed || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is not a Linux program, or is cut short: %s", binary, advice)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	switch {
	case file.OSABI != elf.ELFOSABI_NONE && file.OSABI != elf.ELFOSABI_LINUX, file.Type != elf.ET_EXEC && file.Type != elf.ET_DYN, file.Entry == 0:
		return fmt.Errorf("%s is not a Linux program: %s", binary, advice)
	case processor{file.Machine, file.Data} != wanted:
		return fmt.Errorf("%s is a program for %s, not for %s: %s", binary, file.Machine, arch, advice)
	}
	needed, err := sharedFiles(file)
	if err != nil {
		return fmt.Errorf("reading %s: %w", binary, err)
	}
	missing, err := missingFrom(base, needed)
	if err != nil {
		return fmt.Errorf("reading the base image: %w", err)
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s is dynamically linked, and the image lacks %s: %s, or choose a base that has those files", binary, strings.Join(missing, ", "), advice)
	}
	return nil
}

// sharedFiles returns the loader and the libraries that a program names. A static one names none.
func sharedFiles(file *elf.File) ([]string, error) {
	names, err := file.ImportedLibraries()
	if err != nil {
		return nil, err
	}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, err := io.ReadAll(segment.Open())
			if err != nil {
				return nil, err
			}
			names = append(names, string(bytes.TrimRight(loader, "\x00")))
		}
	}
	return names, nil
}

// missingFrom returns those of the files that the image has in no folder. Which folders the loader searches
// depends on the image.
func missingFrom(image v1.Image, files []string) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	content := mutate.Extract(image)
	defer content.Close()
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		files = slices.DeleteFunc(files, func(file string) bool { return path.Base(file) == path.Base(header.Name) })
	}
}
