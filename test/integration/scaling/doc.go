// Package scaling tests pkg/client/scaling and pkg/client/rollover against real servers and controllers.
package scaling
