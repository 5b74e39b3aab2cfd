package process

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

// With this word and an address as its arguments, the test program connects and then waits for its input to end.
const connectWord = "connect"

// With this word in place of that one, it first starts a child that has the connection too and leads a session.
// An agent's command is in that state between its fork and its exec.
const shareWord = "share"

func TestMain(m *testing.M) {
	if len(os.Args) != 3 || !slices.Contains([]string{connectWord, shareWord}, os.Args[1]) {
		os.Exit(m.Run())
	}
	if err := beClient(os.Args[2], os.Args[1] == shareWord); err != nil {
		os.Exit(1)
	}
}

// beClient sends one byte when it is ready to be looked up.
func beClient(address string, withChild bool) error {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer connection.Close()
	waiter := exec.Command("cat")
	waiter.Stdin = os.Stdin
	if withChild {
		socket, err := connection.(*net.TCPConn).File()
		if err != nil {
			return err
		}
		waiter.ExtraFiles = []*os.File{socket}
		waiter.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	}
	if err := waiter.Start(); err != nil {
		return err
	}
	_, err = connection.Write([]byte{0})
	return errors.Join(err, waiter.Wait())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lookUpClient starts a client as a child of the test, and gives its id and the lineage of its connection.
func lookUpClient(t *testing.T, word string, isDaemon bool) (pid int, lineage []int) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	program, err := os.Executable()
	must(t, err)
	client := exec.Command(program, word, listener.Addr().String())
	client.SysProcAttr = &syscall.SysProcAttr{Setsid: isDaemon}
	input, err := client.StdinPipe()
	must(t, err)
	must(t, client.Start())
	defer func() { must(t, errors.Join(input.Close(), client.Wait())) }()
	connection, err := listener.Accept()
	must(t, err)
	defer connection.Close()
	_, err = connection.Read(make([]byte, 1))
	must(t, err)

	accepted := Accepted(connection)
	must(t, accepted.Verify())
	caller, err := accepted.Caller()
	must(t, err)
	return client.Process.Pid, Lineage(caller)
}

func TestALineageStartsAtTheProcessThatConnected(t *testing.T) {
	for _, word := range []string{connectWord, shareWord} {
		for _, isDaemon := range []bool{false, true} {
			client, lineage := lookUpClient(t, word, isDaemon)
			if len(lineage) < 2 || lineage[0] != client || lineage[1] != os.Getpid() {
				t.Errorf("%s: the client is %d and its parent %d, but the lineage is %v", word, client, os.Getpid(), lineage)
			}
		}
	}
}

// A socket that has been closed belongs to root, as far as the kernel tells.
func TestAClientThatHasHungUpIsNotTakenForThisUser(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			continue // this machine has no IPv6
		}
		defer listener.Close()
		client, err := net.Dial("tcp", listener.Addr().String())
		must(t, err)
		connection, err := listener.Accept()
		must(t, err)
		defer connection.Close()
		must(t, Accepted(connection).Verify())
		must(t, client.Close())
		if err := Accepted(connection).Verify(); err == nil || errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestArgumentsAreAsTheProcessWasGivenThem(t *testing.T) {
	if got, err := Arguments(os.Getpid()); !slices.Equal(got, os.Args[1:]) {
		t.Errorf("got %q: %v", got, err)
	}
}

func TestAHolderThatHasEndedIsPassedOver(t *testing.T) {
	ended := exec.Command("true")
	must(t, ended.Run())
	holders := []int{ended.Process.Pid, os.Getpid()}

	pid, err := originalHolder(holders, func(pid int) bool { return slices.Contains(holders, pid) })

	if pid != os.Getpid() || err != nil {
		t.Errorf("of %v, the holder is %d: %v", holders, pid, err)
	}
}
