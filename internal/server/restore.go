package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"example.com/sluice/events"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/stream"
	"example.com/sluice/replay/trail"
)

// Import copies an archive into the log that a server with the same settings would use. No server may be using it.
func Import(ctx context.Context, config Config, archive *stream.Log, publicKey string, progress *stream.Progress) error {
	config.KafkaListen = "127.0.0.1:0"
	s := &server{config: config}
	defer func() {
		for i := len(s.stops) - 1; i >= 0; i-- {
			s.stops[i]()
		}
	}()
	// Left to itself, the node would make a new one.
	s.config.MasterKeyFile = cmp.Or(config.MasterKeyFile, s.path("master.key"))
	var err error
	if s.master, err = s.loadMasterKey(); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%w; copy the exported server's master.key into the data folder, or give --master-key-file", err)
	} else if err != nil {
		return err
	}
	if _, own, err := trail.NewKey(s.master.derive("checkpoints")); err != nil || own != publicKey {
		return cmp.Or(err, fmt.Errorf("the archive was made under another master key than %s", s.config.MasterKeyFile))
	}
	report, err := (&trail.Verification{Log: archive, PublicKey: publicKey}).Run(ctx)
	if err != nil {
		return err
	}
	if len(report.Faults) > 0 {
		return fmt.Errorf("the archive is not what its checkpoints signed: %s", report.Faults[0])
	}
	unlock, err := embedded.LockFolder(config.Data)
	if err != nil {
		return err
	}
	s.onStop(unlock)
	if err := s.checkFormat(); err != nil {
		return err
	}
	if err := s.openLog(ctx); err != nil {
		return err
	}
	return s.log.Import(ctx, archive, outwardJobs, progress)
}

// outwardJobs are those that tell others of a topic's records, which they have been told of once already.
func outwardJobs(topic string) []string {
	jobs := []string{"webhooks." + topic}
	if name, ok := strings.CutPrefix(topic, events.VerdictPrefix); ok {
		jobs = append(jobs, "results."+name, "ocsf."+name)
	}
	return jobs
}
