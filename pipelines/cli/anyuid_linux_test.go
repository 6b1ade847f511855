package cli_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestACommandRunsUnderAUIDThatHasNoName(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can take another uid")
	}
	const nameless = 54321
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "--help") // The binary's folder is closed to that uid.
	cmd.Args[0] = "mullion"
	cmd.Dir = "/"
	cmd.Env = []string{"GCE_METADATA_HOST=127.0.0.1:1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nameless, Gid: nameless}}
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "Usage:") {
		t.Errorf("mullion --help gave %v:\n%s", err, output)
	}
}
