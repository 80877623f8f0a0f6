package e2e

import (
	"io"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/sluice/internal/testenv"
)

func TestStartUpOutlastsPassingFaultsOfTheBrokers(t *testing.T) {
	t.Parallel()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	testenv.Must(t, err)
	t.Cleanup(broker.Close)
	var met atomic.Int32
	broker.ControlKey(int16(kmsg.ApiVersions), func(kmsg.Request) (kmsg.Response, error, bool) {
		met.Add(1)
		return nil, io.EOF, true
	})
	broker.ControlKey(int16(kmsg.DescribeConfigs), func(request kmsg.Request) (kmsg.Response, error, bool) {
		met.Add(1)
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		for _, asked := range request.(*kmsg.DescribeConfigsRequest).Resources {
			response.Resources = append(response.Resources, kmsg.DescribeConfigsResponseResource{
				ResourceType: asked.ResourceType, ResourceName: asked.ResourceName, ErrorCode: kerr.UnknownTopicOrPartition.Code,
			})
		}
		return response, nil, true
	})
	s := serve(t, t.TempDir(), "--brokers", broker.ListenAddrs()[0], "--on-demand", "--embed-cpu", "0", "--partitions", "1")
	s.evaluate("a", "ls").want(200, "allowed=true")
	if met.Load() != 2 {
		t.Errorf("%d of the 2 faults were met", met.Load())
	}
}
