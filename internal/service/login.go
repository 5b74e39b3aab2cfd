package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"everestagi.com/everest/internal/auth"
	"everestagi.com/everest/internal/config"
	"everestagi.com/everest/internal/remote"
)

// loginEndpoint takes "" for the configured endpoint, or else the hosted service.
func (e *Env) loginEndpoint(endpoint string) (*url.URL, error) {
	address, err := config.ParseBaseURL(cmp.Or(endpoint, e.Config.Compressor.Endpoint, HostedEndpoint))
	if err != nil {
		return nil, fmt.Errorf("the endpoint %w", err)
	}
	// A login that could not be selected afterwards should not start.
	if _, err := config.Load(e.Layout.ConfigFile()); err != nil {
		return nil, fmt.Errorf("%w; correct that first", err)
	}
	return address, auth.CanCarryToken(address)
}

// LoginNotice says what a login will send, and to whom.
func (e *Env) LoginNotice(endpoint string) string {
	recipient := "the endpoint"
	if address, _ := e.loginEndpoint(endpoint); address != nil {
		recipient = displayURL(address)
	}
	return "Once you are logged in, Everest sends " + recipient + " each tool output of 2,048 characters or more that it may shorten, " +
		"with the call's arguments, the focus question, and up to 4,000 characters of your last message. " +
		"Strings that look like credentials are masked first. Logging out stops this."
}

// LoggedIn reports whether there is a login. It does not touch the keyring.
func (e *Env) LoggedIn() bool { return auth.Endpoint(e.Layout) != "" }

// Login logs in through the browser, and selects the model-backed engine. It
// calls show once. The notice is set if the token could not go into a keyring.
func (e *Env) Login(ctx context.Context, endpoint string, show func(auth.Prompt)) (notice string, err error) {
	address, err := e.loginEndpoint(endpoint)
	if err != nil {
		return "", err
	}
	token, err := auth.Service{Endpoint: address, Transport: e.Transport()}.Login(ctx, func(prompt auth.Prompt) {
		show(prompt)
		auth.OpenBrowser(prompt.Address)
	})
	if err == nil {
		token, err = cleanToken(token)
	}
	if err != nil {
		return "", err
	}
	return e.adopt(ctx, address, token)
}

// LoginWithToken is Login for a token that the user already has. It checks it first.
func (e *Env) LoginWithToken(ctx context.Context, endpoint, token string) (notice string, err error) {
	address, err := e.loginEndpoint(endpoint)
	if err == nil {
		token, err = cleanToken(token)
	}
	if err != nil {
		return "", err
	}
	probe, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	_, err = e.compressorFor(config.Compressor{Endpoint: address.String(), APIKey: token}).Models(probe)
	if status, ok := errors.AsType[*remote.StatusError](err); ok && status.BadToken() {
		return "", fmt.Errorf("%s refused the token", address.Host)
	} else if err != nil {
		return "", fmt.Errorf("the token could not be checked: %w", err)
	}
	return e.adopt(ctx, address, token)
}

func (e *Env) adopt(ctx context.Context, endpoint *url.URL, token string) (notice string, err error) {
	if notice, err = auth.Save(ctx, e.Layout, endpoint.String(), token); err != nil {
		return "", err
	}
	// A key file would hide the new token, and another endpoint's model means nothing here.
	changes := []config.Change{{Key: "compressor.endpoint", Value: endpoint.String()}, {Key: "compressor.api_key_file"}}
	if stored, _ := config.Load(e.Layout.ConfigFile()); stored.Compressor.Endpoint != "" && !config.SameEndpoint(stored.Compressor.Endpoint, endpoint.String()) {
		changes = append(changes, config.Change{Key: "compressor.model"})
	}
	return notice, config.Set(e.Layout.ConfigFile(), changes...)
}

// Logout returns to the built-in engine, and removes the token whatever the service says.
func (e *Env) Logout(ctx context.Context) error {
	endpoint, invalid := config.ParseBaseURL(auth.Endpoint(e.Layout))
	if invalid != nil {
		return auth.Forget(e.Layout)
	}
	// An endpoint that the user has set since is not ours to remove.
	stored, err := config.Load(e.Layout.ConfigFile())
	if config.SameEndpoint(stored.Compressor.Endpoint, endpoint.String()) {
		err = config.Set(e.Layout.ConfigFile(), config.Change{Key: "compressor.endpoint"})
	}
	if token, _ := auth.TokenSource(e.Layout, endpoint.String())(ctx); token != "" {
		auth.Service{Endpoint: endpoint, Transport: e.Transport()}.Revoke(ctx, token)
	}
	return errors.Join(err, auth.Forget(e.Layout))
}
