package sdk_test

import (
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/sdk"
)

type paging struct {
	PageSize int8 `option:"page_size" default:"100"`
}

type apiOptions struct {
	paging
	Order string        `option:"order" default:"asc" oneof:"asc,desc"`
	Wait  time.Duration `option:"wait"`
	Cap   sdk.Size      `option:"cap" default:"1KiB"`
	PIN   int           `option:"pin,required,secret"`
}

func TestOptionsDecode(t *testing.T) {
	var got apiOptions
	if err := (sdk.Options{"order": "DESC", "wait": "2s", "pin": "7", "other": "x"}).Decode(&got); err != nil {
		t.Fatal(err)
	}
	if want := (apiOptions{paging{100}, "desc", 2 * time.Second, 1024, 7}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOptionsReportEveryMistakeAndNoSecret(t *testing.T) {
	err := sdk.Options{"order": "up", "page_size": "300", "cap": "big", "pin": "hunter2"}.Decode(new(apiOptions))
	for _, want := range []string{"one of asc, desc", `page_size is "300"`, "64KiB", "option pin"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
	if strings.Contains(err.Error(), "hunter2") || !sdk.IsPermanent(err) {
		t.Errorf("%q shows the secret or is not permanent", err)
	}
}
