package command

import "testing"

func TestAPollAsksTheSameEachTime(t *testing.T) {
	for text, want := range map[string]bool{
		`while true; do ./state; sleep 5; done`:                                       true,
		`PR=7; for i in $(seq 30); do echo "try $i"; gh pr checks $PR; sleep 9; done`: true,
		`for i in 1 2 3; do s=$(./state); echo "$s"; [ "$s" = up ] || sleep 1; done`:  true,
		`while :; do for pr in 7 8; do gh pr checks 7; done; sleep 5; done | tail`:    true,
		`timeout 60 sh -c 'until ./state; do sleep 1; done'`:                          true,
		`watch -n1 ./state`: true,
		`gh run watch 7`:    true,

		`for id in $(seq 600); do curl localhost/$id; sleep 1; done`: false,
		`while read -r id; do ./show "$id"; sleep 1; done < ids`:     false,
		`for ((n = 0; n < 9; n++)); do ./show $n; sleep 1; done`:     false,
		`while :; do ./page $((n++)); sleep 1; done`:                 false,
		`for id in 1 2; do url=a/$id; curl "$url"; sleep 1; done`:    false,
		`until curl -s localhost; do sleep 1; done; ./report`:        false,
		`for i in 1 2 3; do ./state; done`:                           false,
		`sleep 5; ./state`:                                           false,
		`gh run watch 7 && ./report`:                                 false,
	} {
		if got := Parse(text).Rounds(); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
