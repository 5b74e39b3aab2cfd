package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/request/remote"
	"everestagi.com/everest/internal/service"
)

func checkEngine(ctx context.Context, env *service.Env) Check {
	check := checkCompressor(ctx, env)
	if check.Status != OK {
		check.cause = engineFails
	}
	return check
}

// checkCompressor asks an endpoint, if one is set, for its models. It generates nothing.
func checkCompressor(ctx context.Context, env *service.Env) Check {
	const name = "engine"
	client := env.Compressor()
	if client == nil {
		return Check{Name: name, Status: OK, Detail: env.EngineName()}
	}
	ctx, cancel := context.WithTimeout(ctx, min(client.Timeout, 10*time.Second))
	defer cancel()
	models, err := client.Models(ctx)
	network, _ := errors.AsType[*outbound.Error](err)
	status, _ := errors.AsType[*remote.StatusError](err)
	switch {
	case network != nil && network.Stage == outbound.StageCertificate:
		return finding(name, Failure, fmt.Sprintf("bad certificate at %s: %v", network.Host, network.Cause),
			"name its CA's file in proxy.extra_ca_files")
	case network != nil:
		return finding(name, Failure, fmt.Sprintf("%s is unreachable: %s failed (%v)", network.Host, network.Stage, network.Cause),
			"start the server, or check compressor.endpoint")
	case account.LoginExpired(env):
		return finding(name, Failure, account.ExpiredNotice, "run: everest login")
	case status != nil && status.BadToken():
		return finding(name, Failure, fmt.Sprintf("bad token: %s answered %d", client.Endpoint.Host, status.Code),
			"run everest login, or check the API key")
	case err != nil:
		return finding(name, Failure, env.EngineName()+": "+err.Error(), "check [compressor] in config.toml; the endpoint usually ends in /v1")
	// Ollama lists a model with its default tag, and answers to its name alone.
	case !slices.Contains(models, client.Model) && !slices.Contains(models, client.Model+":latest"):
		return finding(name, Failure, fmt.Sprintf("missing model: %s does not offer %q", client.Endpoint.Host, client.Model),
			"set compressor.model to one of: "+strings.Trim(fmt.Sprintf("%.60q", models[:min(len(models), 8)]), "[]"))
	}
	return Check{Name: name, Status: OK, Detail: env.EngineName()}
}

// checkRecentFailure tells of results that were not shortened, or not by the chosen engine, because something broke.
func checkRecentFailure(env *service.Env) (checks []Check) {
	const layout = "Jan 2 15:04"
	since := time.Now().Add(-24 * time.Hour)
	// The store has its own check, so its errors are passed over here.
	if failure, _ := env.Store.LastFailure(since); failure != nil {
		detail := fmt.Sprintf("one was not shortened at %s: %s", failure.Created.Format(layout), failure.Reason)
		checks = append(checks, finding("results", Warning, detail, "see: everest show"))
	}
	if problem, _ := env.CompressorProblem(time.Now()); problem != "" {
		checks = append(checks, finding("results", Warning, problem, "see: everest show").because(engineFails))
	}
	return checks
}
