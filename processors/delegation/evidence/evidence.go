// Package evidence verifies the hardware evidence in a cA2A report: an AMD SEV-SNP report, an Intel TDX quote or
// a TPM 2.0 quote. It fetches nothing, and so knows neither vendors' revocation lists nor their TCB advisories.
package evidence

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	snp "github.com/google/go-sev-guest/abi"
	"github.com/google/go-sev-guest/kds"
	tdx "github.com/google/go-tdx-guest/abi"
	tdxpb "github.com/google/go-tdx-guest/proto/tdx"
	tdxverify "github.com/google/go-tdx-guest/verify"
	"github.com/google/go-tpm/legacy/tpm2"
	"github.com/sourcegraph/conc/panics"

	"example.com/sluice/events"
	"example.com/sluice/processors/delegation/ca2a"
)

const maxCertificates = 8 // in a report's chain

// Roots has each platform's trusted certificates, as PEM. They are kept apart so that one platform's key can't
// sign another's evidence. Those that are not self-signed serve only to complete a chain.
type Roots map[string]string

// Verifier returns the check of evidence at a time.
func (roots Roots) Verifier(now time.Time) ca2a.EvidenceVerifier {
	return func(report *ca2a.Report) (string, error) {
		signed, err := roots.Read(report, now)
		if err != nil {
			return "", err
		}
		binding := report.Binding()
		if data, ok := bytes.CutPrefix(signed.Data, binding[:]); !ok || len(bytes.Trim(data, "\x00")) > 0 {
			return "", errors.New("the evidence was not made for this key, nonce and role")
		}
		if signed.Unsafe != "" {
			return "", errors.New(signed.Unsafe)
		}
		if signed.Measurement != report.Measurement {
			return "", errors.New("the stated measurement is not the one in the evidence")
		}
		return signed.Measurement, nil
	}
}

// Signed is what trusted hardware has signed.
type Signed struct {
	Measurement string
	// Data is what the guest asked to have included.
	Data []byte
	// Unsafe says why the runtime keeps no secrets, if it does not.
	Unsafe string
}

// Read checks the evidence's signatures and certificates, and nothing that the report claims.
func (roots Roots) Read(report *ca2a.Report, now time.Time) (signed Signed, err error) {
	read := map[string]func(*ca2a.Report, *anchor) (Signed, error){ca2a.SEVSNP: readSNP, ca2a.TDX: readTDX, ca2a.TPM: readTPM}[report.Platform]
	if read == nil || roots[report.Platform] == "" {
		return signed, fmt.Errorf("no certificate is trusted for the platform %.64q", report.Platform)
	}
	trusted, err := Certificates([]byte(roots[report.Platform]))
	if err != nil {
		return signed, err
	}
	a := &anchor{x509.NewCertPool(), x509.NewCertPool(), now}
	for _, certificate := range trusted {
		if bytes.Equal(certificate.RawSubject, certificate.RawIssuer) {
			a.roots.AddCert(certificate)
		} else {
			a.others.AddCert(certificate)
		}
	}
	// The libraries slice by lengths that the evidence states.
	if panics.Try(func() { signed, err = read(report, a) }) != nil {
		return Signed{}, errors.New("the evidence is malformed")
	}
	return signed, err
}

// Certificates reads PEM that holds at least one certificate, and nothing else.
func Certificates(text []byte) (all []*x509.Certificate, err error) {
	for block, rest := pem.Decode(events.TidyPEM(text)); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d: %w", len(all)+1, err)
		}
		all = append(all, certificate)
	}
	if len(all) == 0 {
		return nil, errors.New("expected certificates in PEM")
	}
	return all, nil
}

type anchor struct {
	roots, others *x509.CertPool
	now           time.Time
}

// leafOf returns the first certificate of a chain, if that leads to a root.
func (a *anchor) leafOf(chainPEM []byte) (*x509.Certificate, error) {
	chain, err := Certificates(chainPEM)
	if err != nil || len(chain) > maxCertificates {
		return nil, fmt.Errorf("attestation_key_chain_pem must hold 1 to %d certificates, the signing key's first", maxCertificates)
	}
	for _, certificate := range chain[1:] {
		a.others.AddCert(certificate)
	}
	_, err = chain[0].Verify(x509.VerifyOptions{Roots: a.roots, Intermediates: a.others, CurrentTime: a.now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	return chain[0], err
}

func readSNP(r *ca2a.Report, a *anchor) (signed Signed, err error) {
	if len(r.Evidence) != snp.ReportSize {
		return signed, fmt.Errorf("an SEV-SNP report has %d bytes", snp.ReportSize)
	}
	report, err := snp.ReportToProto(r.Evidence)
	if err != nil {
		return signed, err
	}
	signer, signerErr := snp.ParseSignerInfo(report.SignerInfo)
	policy, policyErr := snp.ParseSnpPolicy(report.Policy)
	signature, signatureErr := snp.ReportToSignatureDER(r.Evidence)
	leaf, leafErr := a.leafOf(r.ChainPEM)
	if err := errors.Join(signerErr, policyErr, signatureErr, leafErr); err != nil {
		return signed, err
	}
	if _, err := kds.CertificateExtensions(leaf, signer.SigningKey); err != nil {
		return signed, fmt.Errorf("the certificate is not a %v: %w", signer.SigningKey, err)
	}
	if err := leaf.CheckSignature(x509.ECDSAWithSHA384, snp.SignedComponent(r.Evidence), signature); err != nil {
		return signed, fmt.Errorf("the report's signature: %w", err)
	}
	signed = Signed{Measurement: "sha384:" + hex.EncodeToString(report.Measurement), Data: report.ReportData}
	if policy.Debug || report.Vmpl != 0 {
		signed.Unsafe = "the guest can be debugged, or does not run at VMPL 0"
	}
	return signed, nil
}

func readTDX(r *ca2a.Report, a *anchor) (signed Signed, err error) {
	quote, err := tdx.QuoteToProto(r.Evidence)
	if err == nil {
		err = tdxverify.TdxQuote(quote, &tdxverify.Options{TrustedRoots: a.roots, Now: a.now})
	}
	if err != nil {
		return signed, err
	}
	body := quote.(*tdxpb.QuoteV4).TdQuoteBody
	signed = Signed{Measurement: "sha384:" + hex.EncodeToString(body.MrTd), Data: body.ReportData}
	if body.TdAttributes[0]&1 != 0 {
		signed.Unsafe = "the trust domain can be debugged"
	}
	return signed, nil
}

func readTPM(r *ca2a.Report, a *anchor) (signed Signed, err error) {
	quote, quoteErr := tpm2.DecodeAttestationData(r.Evidence)
	signature, signatureErr := tpm2.DecodeSignature(bytes.NewBuffer(r.QuoteSignature))
	leaf, leafErr := a.leafOf(r.ChainPEM)
	if err := errors.Join(quoteErr, signatureErr, leafErr); err != nil {
		return signed, err
	}
	if quote.Type != tpm2.TagAttestQuote || !tpmSigned(leaf.PublicKey, r.Evidence, signature) {
		return signed, errors.New("the evidence is not a quote that the attestation key signed with SHA-256 or better")
	}
	return Signed{Measurement: "sha256:" + hex.EncodeToString(quote.AttestedQuoteInfo.PCRDigest), Data: quote.ExtraData}, nil
}

func tpmSigned(public any, message []byte, signature *tpm2.Signature) bool {
	digest := func(algorithm tpm2.Algorithm) (crypto.Hash, []byte) {
		hash, err := algorithm.Hash()
		if err != nil || hash == crypto.SHA1 {
			return 0, nil
		}
		h := hash.New()
		h.Write(message)
		return hash, h.Sum(nil)
	}
	if key, ok := public.(*ecdsa.PublicKey); ok && signature.ECC != nil {
		_, sum := digest(signature.ECC.HashAlg)
		return sum != nil && ecdsa.Verify(key, sum, signature.ECC.R, signature.ECC.S)
	}
	key, ok := public.(*rsa.PublicKey)
	if !ok || signature.RSA == nil {
		return false
	}
	hash, sum := digest(signature.RSA.HashAlg)
	if signature.Alg == tpm2.AlgRSAPSS {
		return sum != nil && rsa.VerifyPSS(key, hash, sum, signature.RSA.Signature, nil) == nil
	}
	return sum != nil && rsa.VerifyPKCS1v15(key, hash, sum, signature.RSA.Signature) == nil
}
