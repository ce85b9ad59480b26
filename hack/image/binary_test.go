package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const loader = "/lib64/ld-linux-x86-64.so.2"

// program returns the headers of a Linux program. It is dynamically linked if it has a loader.
func program(arch, loader string) []byte {
	header := elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(processors[arch].machine), Version: uint32(elf.EV_CURRENT), Entry: 1,
		Phoff: 64, Phentsize: 56, Phnum: 1,
	}
	segment := elf.Prog64{Type: uint32(elf.PT_LOAD)}
	if loader != "" {
		segment = elf.Prog64{Type: uint32(elf.PT_INTERP), Off: 64 + 56, Filesz: uint64(len(loader) + 1)}
	}
	content := must(binary.Append(must(binary.Append(nil, binary.LittleEndian, header)), binary.LittleEndian, segment))
	return append(content, loader+"\x00"...)
}

func TestABinaryThatCannotRunIsRefused(t *testing.T) {
	freeBSD := program("amd64", "")
	freeBSD[elf.EI_OSABI] = byte(elf.ELFOSABI_FREEBSD)
	for name, test := range map[string]struct {
		content []byte
		want    string
	}{
		"text":                 {bytes.Repeat([]byte("kube-apiserver\n"), 10), "is not a Linux program"},
		"empty":                {nil, "is not a Linux program"},
		"cut short":            {program("amd64", "")[:70], "is cut short"},
		"another system":       {freeBSD, "is not a Linux program"},
		"another architecture": {program("arm64", ""), "is a program for EM_AARCH64, not for amd64"},
		"dynamically linked":   {program("amd64", loader), "the image lacks " + loader},
	} {
		t.Run(name, func(t *testing.T) {
			o := optionsFor(t, "amd64")
			require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(o.output), "amd64"), test.content, 0o600))
			require.ErrorContains(t, o.run(t.Context()), test.want)
			assert.NoFileExists(t, o.output)
		})
	}
}

func TestADynamicBinaryNeedsABaseWithItsLoader(t *testing.T) {
	file := filepath.Join(t.TempDir(), "server")
	require.NoError(t, os.WriteFile(file, program("amd64", loader), 0o600))
	require.NoError(t, checkBinary(file, "amd64", must(crane.Image(map[string][]byte{"usr" + loader: nil}))))
	require.ErrorContains(t, checkBinary(file, "amd64", must(crane.Image(map[string][]byte{"go-runner": nil}))), loader)
}
