package identity

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/utils/lru"
)

// mode is a way to be allowed to impersonate. A constrained one takes two grants: impersonate:MODE on the
// identity, and impersonate-on:MODE:VERB on what is then done. The legacy one takes impersonate alone.
type mode string

const (
	associatedNode mode = "associated-node"
	arbitraryNode  mode = "arbitrary-node"
	account        mode = "serviceaccount"
	userInfo       mode = "user-info"
	legacy         mode = "legacy"
)

// From this many groups or extra values on, a constrained grant on the name "*" stands for all of them.
const wildcardFrom = 4

// impersonation remembers the mode that last worked for each sender. The real server tries that one first,
// which decides the wording of a refusal.
type impersonation struct{ lastMode *lru.Cache }

func newImpersonation() impersonation {
	const senders = 10_000
	return impersonation{lru.New(senders)}
}

// resolve returns the user that a request's headers name, or else its sender.
func (i impersonation) resolve(r *http.Request, sender user.Info) (user.Info, error) {
	wanted := wantedBy(r.Header)
	if wanted.Name == "" {
		if !isBareName(wanted) {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("requested %#v without impersonating a user name", wanted))
		}
		return sender, nil
	}
	modes := modesFor(sender, wanted)
	if last, isKnown := i.lastMode.Get(sender.GetName()); isKnown && slices.Contains(modes, last.(mode)) {
		modes = slices.Insert(modes, 0, last.(mode))
	}
	var firstRefusal error
	for _, mode := range modes {
		err := mode.check(r.Context(), sender, wanted)
		if err == nil {
			i.lastMode.Add(sender.GetName(), mode)
			return mode.complete(wanted), nil
		}
		firstRefusal = cmp.Or(firstRefusal, err)
	}
	return nil, firstRefusal
}

func wantedBy(header http.Header) *user.DefaultInfo {
	wanted := &user.DefaultInfo{
		Name:   header.Get(authenticationv1.ImpersonateUserHeader),
		UID:    header.Get(authenticationv1.ImpersonateUIDHeader),
		Groups: header.Values(authenticationv1.ImpersonateGroupHeader),
	}
	for name, values := range header {
		key, isExtra := strings.CutPrefix(name, authenticationv1.ImpersonateUserExtraHeaderPrefix)
		if !isExtra {
			continue
		}
		key = strings.ToLower(key)
		if unescaped, err := url.PathUnescape(key); err == nil {
			key = unescaped
		}
		if wanted.Extra == nil {
			wanted.Extra = map[string][]string{}
		}
		wanted.Extra[key] = append(wanted.Extra[key], values...)
	}
	return wanted
}

func isBareName(who *user.DefaultInfo) bool {
	return who.UID == "" && len(who.Groups) == 0 && len(who.Extra) == 0
}

func nodeOf(username string) (name string, isNode bool) {
	name, isNode = strings.CutPrefix(username, "system:node:")
	return name, isNode && len(validation.IsDNS1123Subdomain(name)) == 0
}

// modesFor returns the modes that could allow this impersonation, from the narrowest to the widest.
func modesFor(sender user.Info, wanted *user.DefaultInfo) []mode {
	node, isNode := nodeOf(wanted.Name)
	_, _, notAccount := serviceaccount.SplitUsername(wanted.Name)
	switch {
	case !isNode && notAccount != nil:
		return []mode{userInfo, legacy}
	case !isBareName(wanted):
		return []mode{legacy}
	case !isNode:
		return []mode{account, legacy}
	case strings.HasPrefix(sender.GetName(), serviceaccount.ServiceAccountUsernamePrefix) && slices.Equal(sender.GetExtra()[serviceaccount.NodeNameKey], []string{node}):
		return []mode{associatedNode, arbitraryNode, legacy}
	default:
		return []mode{arbitraryNode, legacy}
	}
}

// check returns Forbidden for the first grant that the sender lacks.
func (m mode) check(ctx context.Context, sender user.Info, wanted *user.DefaultInfo) error {
	if m != legacy {
		action := AttributesOf(ctx, sender)
		action.Verb = "impersonate-on:" + string(m) + ":" + action.Verb
		if err := require(ctx, action); err != nil {
			return err
		}
	}
	name := m.grant(sender, "users", wanted.Name)
	if namespace, accountName, err := serviceaccount.SplitUsername(wanted.Name); err == nil {
		name.Resource, name.Namespace, name.Name = "serviceaccounts", namespace, accountName
	} else if m == associatedNode {
		name.Resource, name.Name = "nodes", "*"
	} else if m == arbitraryNode {
		name.Resource = "nodes"
		name.Name, _ = nodeOf(wanted.Name)
	}
	err := require(ctx, name)
	if wanted.UID != "" {
		err = cmp.Or(err, require(ctx, m.grant(sender, "uids", wanted.UID)))
	}
	return cmp.Or(err, m.checkGroups(ctx, sender, wanted.Groups), m.checkExtra(ctx, sender, wanted.Extra))
}

func (m mode) grant(sender user.Info, resource, name string) authorizer.AttributesRecord {
	grant := authorizer.AttributesRecord{
		User: sender, ResourceRequest: true, Verb: "impersonate:" + string(m),
		APIGroup: authenticationv1.GroupName, APIVersion: "v1", Resource: resource, Name: name,
	}
	if m == legacy {
		grant.Verb = "impersonate"
		if resource == "users" || resource == "groups" {
			grant.APIGroup = ""
		}
	}
	return grant
}

func (m mode) checkGroups(ctx context.Context, sender user.Info, groups []string) error {
	switch {
	case m == legacy:
	case slices.Contains(groups, ""):
		return responsewriters.ForbiddenStatusError(m.grant(sender, "groups", ""), "impersonating the empty string group is not allowed")
	case slices.Contains(groups, user.SystemPrivilegedGroup):
		return responsewriters.ForbiddenStatusError(m.grant(sender, "groups", user.SystemPrivilegedGroup), "impersonating the system:masters group is not allowed")
	case len(groups) >= wildcardFrom && require(ctx, m.grant(sender, "groups", "*")) == nil:
		return nil
	}
	for _, group := range groups {
		if err := require(ctx, m.grant(sender, "groups", group)); err != nil {
			return err
		}
	}
	return nil
}

func (m mode) checkExtra(ctx context.Context, sender user.Info, extra map[string][]string) error {
	requireValue := func(key, value string) error {
		grant := m.grant(sender, "userextras", value)
		grant.Subresource = key
		return require(ctx, grant)
	}
	keys, total := slices.Sorted(maps.Keys(extra)), 0
	for _, key := range keys {
		if fault := faultOfExtra(key, extra[key]); m != legacy && fault != "" {
			return responsewriters.ForbiddenStatusError(m.grant(sender, "userextras", ""), fault)
		}
		total += len(extra[key])
	}
	if m != legacy && total >= wildcardFrom && requireValue("*", "*") == nil {
		return nil
	}
	for _, key := range keys {
		for _, value := range extra[key] {
			if err := requireValue(key, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func faultOfExtra(key string, values []string) string {
	switch faults := validation.IsDomainPrefixedPath(field.NewPath("extra", "key"), key); {
	case key == "":
		return "impersonating the empty string key in extra is not allowed"
	case len(faults) > 0:
		return "impersonating an invalid key in extra is not allowed: " + faults.ToAggregate().Error()
	case key != strings.ToLower(key):
		return fmt.Sprintf("impersonating a non-lowercase key in extra is not allowed: %q", key)
	case slices.Contains(values, ""):
		return "impersonating the empty string value in extra is not allowed"
	}
	return ""
}

// complete adds the groups that the user would have had by logging in.
func (m mode) complete(wanted *user.DefaultInfo) user.Info {
	who := *wanted
	if namespace, _, err := serviceaccount.SplitUsername(who.Name); err == nil && len(who.Groups) == 0 {
		who.Groups = serviceaccount.MakeGroupNames(namespace)
	} else if m == associatedNode || m == arbitraryNode {
		who.Groups = []string{user.NodesGroup}
	}
	implied := user.AllAuthenticated
	if who.Name == user.Anonymous {
		implied = user.AllUnauthenticated
	}
	if !slices.Contains(who.Groups, implied) && !slices.Contains(who.Groups, user.AllUnauthenticated) {
		who.Groups = append(slices.Clip(who.Groups), implied)
	}
	return &who
}
