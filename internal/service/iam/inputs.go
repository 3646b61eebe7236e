package iam

// The inputs of the commands that several kinds share: the member that names the entity, and the arguments.
type (
	groupAttach struct {
		groupRef
		attachInput
	}
	groupInline struct {
		groupRef
		inlineDocument
	}
	groupInlineName struct {
		groupRef
		inlineName
	}
	groupPage struct {
		groupRef
		pageInput
	}
	groupPrefix struct {
		groupRef
		prefixInput
	}
	policyPage struct {
		policyRef
		pageInput
	}
	policyTag struct {
		policyRef
		tagInput
	}
	policyUntag struct {
		policyRef
		untagInput
	}
	profilePage struct {
		profileRef
		pageInput
	}
	profileTag struct {
		profileRef
		tagInput
	}
	profileUntag struct {
		profileRef
		untagInput
	}
	providerPage struct {
		providerRef
		pageInput
	}
	providerTag struct {
		providerRef
		tagInput
	}
	providerUntag struct {
		providerRef
		untagInput
	}
	roleAttach struct {
		roleRef
		attachInput
	}
	roleBoundary struct {
		roleRef
		boundaryInput
	}
	roleInline struct {
		roleRef
		inlineDocument
	}
	roleInlineName struct {
		roleRef
		inlineName
	}
	rolePage struct {
		roleRef
		pageInput
	}
	rolePrefix struct {
		roleRef
		prefixInput
	}
	roleTag struct {
		roleRef
		tagInput
	}
	roleUntag struct {
		roleRef
		untagInput
	}
	userAttach struct {
		userRef
		attachInput
	}
	userBoundary struct {
		userRef
		boundaryInput
	}
	userInline struct {
		userRef
		inlineDocument
	}
	userInlineName struct {
		userRef
		inlineName
	}
	userPage struct {
		userRef
		pageInput
	}
	userPrefix struct {
		userRef
		prefixInput
	}
	userTag struct {
		userRef
		tagInput
	}
	userUntag struct {
		userRef
		untagInput
	}
)
