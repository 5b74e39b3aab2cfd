//go:build !ci

#import <Cocoa/Cocoa.h>
#import <objc/runtime.h>
#include <signal.h>
#include <unistd.h>

// Finder does not start an application that is running: it sends it an event. This turns that into the signal of a second start.
@interface EverestReopener : NSObject {
@public
	int raiseSignal;
}
@end

@implementation EverestReopener
- (void)reopen:(NSAppleEventDescriptor *)event reply:(NSAppleEventDescriptor *)reply {
	kill(getpid(), raiseSignal);
}
@end

void everestAdaptTray(int raiseSignal) {
	dispatch_async(dispatch_get_main_queue(), ^{
		// LSUIElement does this for a bundle, but not for the bare program.
		[NSApp setActivationPolicy:NSApplicationActivationPolicyAccessory];
		EverestReopener *reopener = [[EverestReopener alloc] init]; // kept for good
		reopener->raiseSignal = raiseSignal;
		[[NSAppleEventManager sharedAppleEventManager] setEventHandler:reopener
		                                                   andSelector:@selector(reopen:reply:)
		                                                 forEventClass:kCoreEventClass
		                                                    andEventID:kAEReopenApplication];
	});
}

// The tray library shrinks every icon to 16 points. Its delegate keeps the item in the variable statusItem.
void everestResizeIcon(double points) {
	dispatch_async(dispatch_get_main_queue(), ^{
		NSStatusItem *item = [(NSObject *)[NSApp delegate] valueForKey:@"statusItem"];
		NSImage *image = [[item.button.image copy] autorelease];
		image.size = NSMakeSize(points, points);
		item.button.image = image;
	});
}

typedef NSApplicationTerminateReply (*ShouldTerminate)(id, SEL, NSApplication *);
static ShouldTerminate askWindowsToClose;

static NSApplicationTerminateReply agreeToTerminate(id delegate, SEL selector, NSApplication *sender) {
	askWindowsToClose(delegate, selector, sender);
	return NSTerminateNow;
}

// GLFW's delegate asks each window to close, which saves its edits, and then refuses. That would cancel a logout or a shutdown.
void everestAdaptWindows(void) {
	[NSApp setActivationPolicy:NSApplicationActivationPolicyAccessory];
	Method method = class_getInstanceMethod(object_getClass([NSApp delegate]), @selector(applicationShouldTerminate:));
	askWindowsToClose = (ShouldTerminate)method_setImplementation(method, (IMP)agreeToTerminate);
}
