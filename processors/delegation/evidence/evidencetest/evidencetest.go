// Package evidencetest stands in for a TPM, with software keys, and for those who certify hardware.
package evidencetest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"time"

	"github.com/google/go-tpm/legacy/tpm2"

	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

// NewKey returns a P-256 key.
func NewKey() *ecdsa.PrivateKey {
	return ca2atest.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
}

// PEM encodes certificates.
func PEM(certificates ...*x509.Certificate) (text []byte) {
	for _, c := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})...)
	}
	return text
}

// Certify issues a certificate like a model, good from 2020 to 2060. With no parent it signs itself.
func Certify(model, parent *x509.Certificate, public any, signer crypto.Signer) *x509.Certificate {
	from := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	template := &x509.Certificate{
		Subject: model.Subject, NotBefore: from, NotAfter: from.AddDate(40, 0, 0), IsCA: model.IsCA, BasicConstraintsValid: true, ExtraExtensions: model.Extensions,
	}
	if parent == nil {
		parent = template
	}
	return ca2atest.Must(x509.ParseCertificate(ca2atest.Must(x509.CreateCertificate(rand.Reader, template, parent, public, signer))))
}

// A TPM has an attestation key, under a root of its own.
type TPM struct {
	Root  []byte // as PEM
	key   crypto.Signer
	chain []byte
}

// NewTPM takes an ECDSA or RSA key.
func NewTPM(key crypto.Signer) *TPM {
	rootKey := NewKey()
	root := Certify(&x509.Certificate{Subject: pkix.Name{CommonName: "TPM root"}, IsCA: true}, nil, rootKey.Public(), rootKey)
	return &TPM{PEM(root), key, PEM(Certify(&x509.Certificate{Subject: pkix.Name{CommonName: "AK"}}, root, key.Public(), rootKey), root)}
}

// Measurement returns that of some software.
func Measurement(software string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(software)))
}

// Attest gives a report the evidence that its key, nonce and role come from some software.
func (t *TPM) Attest(r *ca2a.Report, software string) {
	r.Platform, r.Measurement, r.ChainPEM = ca2a.TPM, Measurement(software), t.chain
	binding, pcrs := r.Binding(), sha256.Sum256([]byte(software))
	r.Evidence = ca2atest.Must(tpm2.AttestationData{
		Magic: 0xff544347, Type: tpm2.TagAttestQuote, ExtraData: binding[:],
		AttestedQuoteInfo: &tpm2.QuoteInfo{PCRSelection: tpm2.PCRSelection{Hash: tpm2.AlgSHA256, PCRs: []int{0, 7}}, PCRDigest: pcrs[:]},
	}.Encode())
	sum := sha256.Sum256(r.Evidence)
	signature := tpm2.Signature{Alg: tpm2.AlgRSASSA, RSA: &tpm2.SignatureRSA{HashAlg: tpm2.AlgSHA256, Signature: ca2atest.Must(t.key.Sign(rand.Reader, sum[:], crypto.SHA256))}}
	if key, ok := t.key.(*ecdsa.PrivateKey); ok {
		a, b, _ := ecdsa.Sign(rand.Reader, key, sum[:]) // it fails only if the random source does
		signature = tpm2.Signature{Alg: tpm2.AlgECDSA, ECC: &tpm2.SignatureECC{HashAlg: tpm2.AlgSHA256, R: a, S: b}}
	}
	r.QuoteSignature = ca2atest.Must(signature.Encode())
}
