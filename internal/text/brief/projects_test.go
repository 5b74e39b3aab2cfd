package brief

import (
	"maps"
	"slices"
	"testing"
)

func TestProjectsWithOneNameCanBeToldApart(t *testing.T) {
	want := map[string]string{
		"": "No project", "/home/a/shop": "shop", "/home/a/work/api": "api (work)", "/home/a/old/src/api": "api (old/src)",
		"/home/a/new/src/api": "api (new/src)", "/api": "api",
		"/customer-portal-frontend-v2": "customer-po…-frontend-v2", "/customer-portal-frontend-v3": "customer-po…-frontend-v3",
		"/billing-service-europe-integration-tests": "billi…ce-europe-integra…",
		"/billing-service-asia-integration-tests":   "billi…ce-asia-integrati…",
	}
	if got := ProjectNames(slices.Collect(maps.Keys(want)), 24); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWordsAreNotCut(t *testing.T) {
	for limit, want := range map[int]string{30: "the proxy, which is down", 15: "the proxy…", 2: "t…"} {
		if got := Words("the proxy,\nwhich is down", limit); got != want {
			t.Errorf("%d: %q", limit, got)
		}
	}
}
