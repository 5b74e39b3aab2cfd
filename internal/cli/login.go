package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/auth"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) loginCommand() *cobra.Command {
	var endpoint string
	var tokenStdin bool
	command := &cobra.Command{
		Use:   "login",
		Short: "Log in to a compression service, and let its model choose what to keep",
		Args:  cobra.NoArgs,
		RunE: a.quietAction(func(command *cobra.Command, _ []string) error {
			if _, err := config.ParseBaseURL(endpoint); endpoint != "" && err != nil {
				return usagef("--endpoint %w", err)
			}
			a.say("%s", account.LoginNotice(a.env, endpoint))
			notice, err := a.login(command.Context(), endpoint, tokenStdin)
			if errors.Is(err, context.Canceled) {
				return errors.New("the login was cancelled, and nothing has changed")
			}
			if err != nil {
				return err
			}
			if notice != "" {
				a.say("%s", notice)
			}
			a.say("logged in; the engine is now %s", service.Open(a.env.Layout).EngineName())
			return nil
		}),
	}
	command.Flags().StringVar(&endpoint, "endpoint", "", "the service's base `URL` (default: the configured one, or "+account.HostedEndpoint+")")
	command.Flags().BoolVar(&tokenStdin, "token-stdin", false, "read a token from standard input, and open no browser")
	return command
}

func (a *app) login(ctx context.Context, endpoint string, tokenStdin bool) (notice string, err error) {
	var token []byte
	if tokenStdin {
		if isTerminal(a.stdin) {
			return "", usagef("pipe the token in, so that it does not show on the screen")
		}
		token, err = io.ReadAll(io.LimitReader(a.stdin, 64<<10))
		if err != nil {
			return "", err
		}
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	if tokenStdin {
		return account.LoginWithToken(ctx, a.env, endpoint, safefile.Text(token))
	}
	return account.Login(ctx, a.env, endpoint, func(prompt auth.Prompt) {
		fmt.Fprintf(a.stderr, "\nApprove the login in your browser. Ctrl-C cancels.\n\n  address  %s\n  code     %s\n\n",
			brief.Printable(prompt.Address), brief.Printable(prompt.Code))
	})
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "logout",
		Short: "Remove the token, and return to the built-in engine",
		Args:  cobra.NoArgs,
		RunE: a.quietAction(func(command *cobra.Command, _ []string) error {
			state := "logged out"
			if !account.LoggedIn(a.env) {
				state = "you were not logged in"
			}
			if err := account.Logout(command.Context(), a.env); err != nil {
				return err
			}
			a.say("%s; the engine is %s", state, service.Open(a.env.Layout).EngineName())
			if os.Getenv("COMPRESS_ENDPOINT") != "" {
				a.say("unset COMPRESS_ENDPOINT to use the built-in engine")
			}
			return nil
		}),
	}
}
